"""Harbor: tasks as folders, their verifier, and an environment that needs no Docker."""
