"""Sensor readings: parsing, storage and queries."""
