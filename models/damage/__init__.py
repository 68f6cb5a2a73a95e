"""Damage diagnosis from vibration recordings."""
