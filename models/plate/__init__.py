"""Kirchhoff plates: quantities, a finite-element reference and simulated traffic."""
