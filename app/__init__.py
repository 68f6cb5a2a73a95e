"""The web service, its storage and the command line."""
