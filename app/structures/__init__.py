"""Descriptions of structures."""
