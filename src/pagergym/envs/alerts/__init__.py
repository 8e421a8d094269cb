"""alerts: work through a monitoring repo's tickets, graded by replaying outages."""

from pagergym.envs.alerts.environment import Alerts

ENVIRONMENT = Alerts()
