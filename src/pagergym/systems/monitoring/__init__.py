"""Run rules and routes through the real promtool and Alertmanager, in jails.

`Prometheus().firing(rule_file_text, Recording([Series.of(...)], minutes))` says what fires when.
"""

from pagergym.systems.monitoring.prometheus import Prometheus, RulesError
from pagergym.systems.monitoring.recording import Recording, Series

__all__ = ["Prometheus", "Recording", "RulesError", "Series"]
