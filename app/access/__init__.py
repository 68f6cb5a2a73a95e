"""Keys, what each may do, and the audit log."""
