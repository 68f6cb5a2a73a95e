"""The ways in: a reader for each format, and one path from any of them to storage."""
