"""Scripted players: honest attempts and cheats."""
