"""The engineering: structures, plates, networks and inference. Knows nothing of the service."""
