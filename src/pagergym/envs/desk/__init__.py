"""An operations desk that four roles share: `it`, `manager`, `finance` and `oversight`."""

from pagergym.envs.desk.environment import Desk

ENVIRONMENT = Desk()
