"""Truth: the world, the aircraft and what its cameras see."""
