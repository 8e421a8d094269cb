"""`outage`: work an outage on a fleet under live traffic, where time passes."""

from pagergym.envs.outage.environment import OutageEnvironment

ENVIRONMENT = OutageEnvironment()
