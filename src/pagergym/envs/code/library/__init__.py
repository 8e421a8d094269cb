"""The in-house library that each task above `easy` generates."""
