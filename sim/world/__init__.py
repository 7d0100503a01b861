"""The ground, what stands and moves on it, and the vehicle."""
