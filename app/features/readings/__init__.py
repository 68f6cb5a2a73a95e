"""Stored readings: blocks on disk, queries, rollups and exports."""
