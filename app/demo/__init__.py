"""A tour of the running service on a simulated bridge."""
