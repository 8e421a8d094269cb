"""The public way to grade files that were edited outside an episode."""

from pagergym.envs.alerts.grading.grader import Grader, grader_for

__all__ = ["Grader", "grader_for"]
