"""The `spansense` command."""
