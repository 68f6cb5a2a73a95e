"""Recordings of vibration."""
