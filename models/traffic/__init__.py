"""Vehicles, and the prior on the loads that they make."""
