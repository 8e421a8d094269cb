"""The released home of `Promtool`."""

from pagergym.systems.monitoring.promtool import Promtool

__all__ = ["Promtool"]
