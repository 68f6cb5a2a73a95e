"""Frames and walls in plane stress."""
