"""Readings, in compressed blocks."""
