"""Lasting movement of a structure: creep, sag and settlement."""
