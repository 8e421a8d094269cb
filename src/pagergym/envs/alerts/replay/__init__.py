"""The released home of `pagergym.systems.monitoring`."""
