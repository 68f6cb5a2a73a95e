"""The physics-informed network, written once for NumPy and TensorFlow."""
