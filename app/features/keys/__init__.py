"""Keys, and the log of what admins did."""
