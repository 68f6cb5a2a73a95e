"""Model updating: what the stored history says about the structure and its gauges."""
