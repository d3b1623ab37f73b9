"""A simulated Python course, for the demo and for tests."""
