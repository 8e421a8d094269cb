"""Whoever fills a role that the caller does not play, and what each role is told."""
