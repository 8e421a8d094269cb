"""Act on a running shop from outside, for its traffic and for the hidden tests."""
