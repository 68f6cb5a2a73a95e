"""Immutable model versions, and which of them answers."""
