"""Alarms, their timeline, and the excursions that they follow from."""
