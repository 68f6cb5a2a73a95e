"""Times at which the load is known."""
