"""What users write about a structure, its sensors and what to watch: schemas only."""
