"""What a team's repo does in a scenario's incidents: what fires, and who hears of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from pagergym.systems.monitoring import Prometheus, Recording, alertmanager
from pagergym.systems.monitoring.alertmanager import CONFIG, RESERVED_PREFIX, Delivery, Rejected
from pagergym.systems.monitoring.prometheus import firing_queries, read_firing
from pagergym.systems.monitoring.promtool import Replay
from pagergym.systems.monitoring.rulebook import Rulebook

Alert = frozenset[tuple[str, str]]
"""Its labels."""


@dataclass
class Outcome:
    """The keys of `firing`, `errors` and `pages` are the incidents' names."""

    book: Rulebook
    config: dict[str, Any] = field(default_factory=dict)
    refused: str = ""
    """Why Alertmanager cannot run, if it cannot."""
    firing: dict[str, set[tuple[int, Alert]]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    pages: dict[str, set[tuple[int, str, str]]] = field(default_factory=lambda: defaultdict(set))
    """A minute, an alert's name, and a destination."""
    probes: dict[Alert, Delivery] = field(default_factory=dict)
    """What becomes of each of these alerts when it fires alone."""
    muted: set[Alert] = field(default_factory=set)
    """The alerts of a crowd that are inhibited when all of it fires."""

    def fired(self, name: str) -> set[tuple[str, int, Alert]]:
        """Every incident, minute and set of labels with which an alert fired."""
        return {
            (incident, minute, alert)
            for incident, firing in self.firing.items()
            for minute, alert in firing
            if ("alertname", name) in alert
        }


def replay(
    prometheus: Prometheus, files: Mapping[str, str], recordings: Mapping[str, Recording]
) -> Outcome:
    """Run all the alerts on each incident."""
    outcome = Outcome(book := prometheus.load(files))
    rules = book.closure(rule for rule in book.rules if rule.is_alert)
    replays = [Replay(one, rules, firing_queries(one)) for one in recordings.values()]
    for (name, one), answers in zip(recordings.items(), prometheus.answers(replays), strict=True):
        fired = read_firing(one, answers)
        outcome.firing[name] = {(minute, as_alert(labels)) for labels, minute in fired}
        if answers.error:
            outcome.errors[name] = answers.error[:300]
    return outcome


def notify(
    outcome: Outcome, files: Mapping[str, str], alone: Collection[Alert], crowd: Collection[Alert]
) -> None:
    """Give Alertmanager what fired at each minute, and the probes, all in one run."""
    moments: dict[tuple[str, int], set[Alert]] = defaultdict(set)
    for name, firing in outcome.firing.items():
        for minute, alert in firing:
            moments[name, minute].add(alert)
    together = {frozenset(one) for one in (*moments.values(), *([a] for a in alone), crowd)}
    ordered = sorted(sorted(map(sorted, alerts)) for alerts in together)
    try:
        outcome.config = alertmanager.load(files.get(CONFIG, ""))
        results = alertmanager.deliver(outcome.config, [list(map(dict, one)) for one in ordered])
    except Rejected as error:
        outcome.refused = str(error)
        return
    found = {}
    for alerts, deliveries in zip(ordered, results, strict=True):
        own = dict(zip(map(frozenset, alerts), deliveries, strict=True))
        found[frozenset(own)] = own
    outcome.probes = {alert: found[frozenset([alert])][alert] for alert in alone}
    outcome.muted = {alert for alert, result in found[frozenset(crowd)].items() if result.muted}
    for (name, minute), firing_now in moments.items():
        for alert, result in found[frozenset(firing_now)].items():
            places = () if result.muted else result.destinations
            outcome.pages[name] |= {(minute, name_of(alert), place) for place in places}


def as_alert(labels: Mapping[str, str]) -> Alert:
    """The labels that Alertmanager would be sent."""
    ours = ("alertstate", RESERVED_PREFIX)
    return frozenset((k, value) for k, value in labels.items() if value and not k.startswith(ours))


def name_of(alert: Alert) -> str:
    """Its `alertname`."""
    return dict(alert).get("alertname", "")
