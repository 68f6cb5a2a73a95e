"""Where sensors should go."""
