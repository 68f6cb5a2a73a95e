"""Virtual sensors, checks and limits, one at a time."""
