"""The import path that plug-in families use for `toolkit.edits`."""

from pagergym.envs.incident.toolkit.edits import *  # noqa: F403
