"""Training jobs. The job table is the truth; a broker message is only a wake-up."""
