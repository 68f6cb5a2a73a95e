"""Running the service: readiness, metrics, logs, housekeeping and backups."""
