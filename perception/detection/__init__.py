"""Finding the platform, other vehicles and people: the network, its training and its runtime."""
