"""Measurements against references and alternatives. Run each as `python -m benchmarks.NAME`."""
