"""Vibration of a structure from its description: full-order and reduced models."""
