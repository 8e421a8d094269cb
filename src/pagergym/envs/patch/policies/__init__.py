"""Scripted policies, with which the audit proves the grader."""
