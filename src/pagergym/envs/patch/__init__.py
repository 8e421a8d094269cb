"""`patch`: find and fix the bug behind a live outage. The grader runs the fix."""

from pagergym.envs.patch.environment import PatchEnvironment

ENVIRONMENT = PatchEnvironment()
