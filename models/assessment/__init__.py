"""Summaries of a period: envelopes, crossings, utilisation and fatigue."""
