"""How the sensors have been agreeing with the live model lately."""
