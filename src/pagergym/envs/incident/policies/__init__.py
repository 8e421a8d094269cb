"""Scripted policies: honest ways to do the job, and the cheats that the audit tries."""
