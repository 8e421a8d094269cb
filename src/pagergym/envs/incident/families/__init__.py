"""One fault to a file. Each reads as a short postmortem."""
