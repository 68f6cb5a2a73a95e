"""Vibration recordings."""
