"""What happened over a period: envelopes, crossings, utilisation and fatigue."""
