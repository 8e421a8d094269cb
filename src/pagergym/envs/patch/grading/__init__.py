"""Run a submitted source on a fresh host, and say what the episode earns."""
