"""Alarms: watching what arrives, the timeline, and delivery."""
