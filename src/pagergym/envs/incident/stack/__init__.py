"""Scenario format 2: a team's own hosts, software and outages, with no shop."""
