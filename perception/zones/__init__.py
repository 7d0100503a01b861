"""Safe landing zones: a map of safe ground, and the best places on it."""
