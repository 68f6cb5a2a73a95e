"""Celery workers: load from storage, call `models`, store the result."""
