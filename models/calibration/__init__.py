"""Learn the real structure and its gauges from stored data, and check the result."""
