"""Diagnoses of single recordings, and the state over time."""
