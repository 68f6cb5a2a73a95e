"""A frame in plane stress."""
