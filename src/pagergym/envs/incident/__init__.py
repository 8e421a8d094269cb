"""`incident`: repair a broken Linux host from a shell."""

from pagergym.envs.incident.environment import IncidentEnvironment

ENVIRONMENT = IncidentEnvironment()
