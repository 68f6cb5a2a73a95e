"""Training in TensorFlow. Only workers import this package."""
