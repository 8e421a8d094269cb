"""Scripted players: honest play, baselines and cheats."""
