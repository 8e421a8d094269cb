"""The `drill` tier: a live host and a few hundred tokens, so that a tiny model can learn on it."""
