"""Grading from outside the fleet, by counting."""
