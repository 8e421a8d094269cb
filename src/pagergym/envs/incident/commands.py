"""The import path that plug-in families use for `toolkit.commands`."""

from pagergym.envs.incident.toolkit.commands import *  # noqa: F403
