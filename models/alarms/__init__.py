"""When a run of uncertain values deserves an alarm."""
