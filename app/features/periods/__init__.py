"""Virtual sensors, envelopes, crossings, utilisation, fatigue and the monthly report."""
