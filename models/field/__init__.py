"""From a trained network and the readings of one instant to fields with uncertainty."""
