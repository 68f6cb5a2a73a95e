"""Fields at unsensored points."""
