"""From readings to fields with their uncertainty, by Gaussian updates."""
