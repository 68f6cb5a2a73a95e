"""What the API offers, a folder each. Their routes are in `routes`."""
