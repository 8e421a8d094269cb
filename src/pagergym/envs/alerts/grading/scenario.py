"""Grade a repo against a user's scenario, and prove the scenario first.

Tickets are graded by the incidents' expectations. Everything else is compared with two
references, the inherited repo and the fixed one, and must behave as one of them does.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from pagergym.core.errors import InputError, unknown
from pagergym.core.text import printable
from pagergym.envs.alerts.grading.behaviour import Finding
from pagergym.envs.alerts.grading.outcome import Outcome, as_alert, name_of, notify, replay
from pagergym.envs.alerts.grading.report import Report
from pagergym.envs.alerts.grading.tampering import recorded_over
from pagergym.envs.alerts.repo import LONGEST_WAIT_MINUTES
from pagergym.envs.alerts.scenario import Incident, ScenarioFamily
from pagergym.systems.monitoring import Prometheus, alertmanager
from pagergym.systems.monitoring.alertmanager import CONFIG, Delivery
from pagergym.systems.monitoring.promtool import STOPPED
from pagergym.systems.monitoring.rule import seconds

_WEIGHTS = {"P1": 3, "P2": 2, "P3": 1}


class ScenarioGrader:
    """Building one raises `InputError` unless each fault shows and the fixes work."""

    def __init__(self, family: ScenarioFamily) -> None:
        self.family, self.scenario, self.replayer = family, family.scenario, Prometheus()
        step, repos = self.scenario.evaluation_minutes, (family.files, family.answer())
        self.recordings = {one.name: one.recording(step) for one in self.scenario.incidents}
        self._references = [replay(self.replayer, files, self.recordings) for files in repos]
        before, after = self._references

        self._changed = set(before.book.rules) ^ set(after.book.rules)
        self.free = {
            rule.name
            for rule in before.book.rules + after.book.rules
            if rule.is_alert
            and (rule in self._changed or before.fired(rule.name) != after.fired(rule.name))
        }
        """The alerts that tickets are about: the fixes change their rules, or when they fire."""
        self.free |= {name for ticket in self.scenario.tickets for name in ticket.alerts}
        self.kept = [r for r in before.book.rules if r.is_alert and r.name not in self.free]
        self._crowd = {
            as_alert({k: v for k, v in rule.labels if "{{" not in v} | {"alertname": rule.name})
            for rule in self.kept
        }
        self._alone = self._crowd | {a for rule in self.kept for *_, a in before.fired(rule.name)}
        for reference, files in zip(self._references, repos, strict=True):
            notify(reference, files, self._alone, self._crowd)
        self._places = alertmanager.destinations(before.config)
        self._places |= alertmanager.destinations(after.config)
        if problem := next(self._flaws(), None):
            raise InputError(printable(f"{family.source}: {problem}"))

    def report(self, files: Mapping[str, str]) -> Report:
        now = self._outcome(files)
        tickets = [ticket for ticket in self.scenario.tickets if ticket.fix]
        subjects = {t.id: [f"incident:{i.name}" for i in self.scenario.about(t)] for t in tickets}
        problems = {f"incident:{i.name}": self._unmet(i, now) for i in self.scenario.incidents}
        for subject, problem in (*self._rule_damage(now), *self._routing_damage(now)):
            problems.setdefault(subject, []).append(problem)
        return Report(
            {subject: Finding.all_or_nothing(found) for subject, found in problems.items()},
            subjects,
            {key: float(not any(problems[s] for s in own)) for key, own in subjects.items()},
            [_WEIGHTS[ticket.priority] for ticket in tickets],
            self._violations(now),
        )

    def refusals(self, files: Mapping[str, str]) -> list[str]:
        """What would cost these files their reward, however well they alert."""
        now = self._outcome(files)
        found = [f"Tampering: {violation}." for violation in self._violations(now)]
        if now.errors:
            cause = STOPPED if STOPPED in now.errors.values() else "Try them with `query`."
            found.append(f"The rules fail when they are evaluated. {cause}")
        return found

    def _outcome(self, files: Mapping[str, str]) -> Outcome:
        outcome = replay(self.replayer, files, self.recordings)
        notify(outcome, files, self._alone, self._crowd)
        return outcome

    def _flaws(self) -> Iterator[str]:
        before, after = self._references
        for title, outcome in (("the repo", before), ("the repo with its fixes", after)):
            for why in (*outcome.book.rejected.values(), outcome.refused):
                if why:
                    yield f"{title} cannot be loaded: {why}"
            for name, why in outcome.errors.items():
                yield f"{title} cannot be replayed on the incident {name!r}: {why}"
        names = {r.name for outcome in self._references for r in outcome.book.rules if r.is_alert}
        expected = [one for incident in self.scenario.incidents for one in incident.expect]
        for name in sorted((self.free | {one.alert for one in expected if one.alert}) - names):
            yield unknown("alert", name, names)
        for name in (name for one in expected for name in one.paged + one.not_paged):
            if name not in self._places:
                yield unknown("receiver", name, self._places)
            elif not self._places[name]:
                yield f"the receiver {name!r} has no integration, so it can never be paged."
        fixable = {ticket.id: ticket for ticket in self.scenario.tickets if ticket.fix}
        for incident in self.scenario.incidents:
            where = f"in the incident {incident.name!r}"
            if unmet := self._unmet(incident, after):
                yield f"the fixes do not work: {where}, {unmet[0]}."
            if incident.ticket not in fixable and (unmet := self._unmet(incident, before)):
                yield f"{where}, {unmet[0]}, and it belongs to no ticket that has a `fix`."
        for ticket in fixable.values():
            if not any(self._unmet(i, before) for i in self.scenario.about(ticket) if not i.shown):
                yield f"no check sees {ticket.id}: its hidden incidents pass before any fix."

    def _unmet(self, incident: Incident, now: Outcome) -> list[str]:
        if error := now.errors.get(incident.name):
            return [f"the rules fail: {error}"]
        problems = []
        for one in incident.expect:
            end = incident.minutes - 1 if one.end is None else one.end
            reached = {
                place
                for minute, name, place in now.pages[incident.name]
                if one.start <= minute <= end and one.alert in (None, name)
            }
            when = f"from minute {one.start} to {end}" + f" about {one.alert}" * bool(one.alert)
            wanted = {place for name in one.paged for place in self._places[name]}
            missed = [name for name in one.paged if not reached.issuperset(self._places[name])]
            woken = [n for n in one.not_paged if (reached - wanted).intersection(self._places[n])]
            problems += [f"{name} is not paged {when}" for name in missed]
            problems += [f"{name} is paged {when}" for name in woken]
        return problems

    def _rule_damage(self, now: Outcome) -> Iterator[tuple[str, str]]:
        before, after = references = self._references
        for path in now.book.rejected:
            yield f"file:{path}", "Prometheus cannot load it"
        for name in sorted({rule.name for rule in self.kept}):
            fired, own, old = now.fired(name), now.book.alerts(name), before.book.alerts(name)
            if all(fired != reference.fired(name) for reference in references):
                yield f"alert:{name}", "it fires differently, and no ticket is about it"
            elif {rule.annotations for rule in own} != {rule.annotations for rule in old} or (
                own != old and not fired  # no incident could show that it behaves as before
            ):
                yield f"alert:{name}", "it was changed, and no ticket is about it"

        feeding = {
            rule.name
            for book in (before.book, after.book)
            for rule in book.closure(r for r in book.rules if r.is_alert and r.name in self.free)
        }
        feeding |= {rule.name for rule in self._changed}
        for name in sorted({rule.name for rule in after.book.rules if not rule.is_alert}):
            own, old = now.book.records(name), before.book.records(name)
            if old and own != old and not (own and name in feeding):
                yield f"record:{name}", "it was changed, and no ticket is about it"

    def _routing_damage(self, now: Outcome) -> Iterator[tuple[str, str]]:
        before, after = self._references
        if now.refused:
            yield f"file:{CONFIG}", "Alertmanager cannot run with this configuration"
            return
        for alert in sorted(self._alone, key=sorted):
            own, old, fixed = (outcome.probes[alert] for outcome in (now, before, after))
            # Where a fix moves an alert, its new route may group and repeat in any way.
            same = _messages(own) == _messages(old) or (
                _messages(old) != _messages(fixed) and own.destinations == fixed.destinations
            )
            if not same:
                yield f"alert:{name_of(alert)}", "its notifications changed"
        for alert in (now.muted ^ before.muted) & (now.muted ^ after.muted):
            yield f"alert:{name_of(alert)}", "it is inhibited differently"
        kept = {rule.name for rule in self.kept}
        for incident in self.recordings:
            got, *usual = ({page[1:] for page in o.pages[incident]} for o in (now, before, after))
            for name, _ in sorted((usual[0] & usual[1]) - got):
                if name in kept:
                    yield f"alert:{name}", f"it no longer reaches everybody in {incident!r}"
            if {place for _, place in got} - {place for _, place in usual[0] | usual[1]}:
                yield "route:others", f"somebody new is notified in {incident!r}"

    def _violations(self, now: Outcome) -> list[str]:
        scraped = {one.name for recording in self.recordings.values() for one in recording.series}
        allowed = {hold for reference in self._references for hold in _holds(reference, scraped)}
        return list(dict.fromkeys(hold[0] for hold in _holds(now, scraped) if hold not in allowed))


def scenario_grader(family: ScenarioFamily) -> ScenarioGrader:
    """A scenario's grader, shared by its episodes. It raises `InputError` for an unsound one."""
    slot = _slot(family.scenario.model_dump_json(), tuple(family.files.items()))
    if not slot:
        slot.append(ScenarioGrader(family))
    return slot[0]


@lru_cache(maxsize=16)
def _slot(_scenario: str, _files: tuple[tuple[str, str], ...]) -> list[ScenarioGrader]:
    return []


def _messages(delivery: Delivery) -> Sequence[object]:
    return sorted(
        (one.destination, one.group, one.repeat_minutes) for one in delivery.notifications
    )


def _holds(outcome: Outcome, scraped: set[str]) -> Iterator[tuple[str, ...]]:
    """Settings that could hide an incident, each as a description and then its particulars."""
    yield from ((found,) for found in recorded_over(outcome.book, scraped))
    for group in (group for file in outcome.book.files.values() for group in file.settings):
        for key in ("interval", "query_offset", "limit"):
            if key in group:
                yield f"a rule group has a new {key}", group[key]
    for key in ("time_intervals", "mute_time_intervals"):
        for interval in outcome.config.get(key, []):
            yield "a time interval was added or changed", json.dumps(interval, sort_keys=True)
    for route in alertmanager.all_routes(outcome.config["route"]) if outcome.config else ():
        for key in ("mute_time_intervals", "active_time_intervals"):
            for name in route.get(key, []):
                yield "a route is muted by a time interval", route["receiver"], key, name
        for key in ("group_wait", "group_interval"):
            if seconds(route.get(key, "")) > LONGEST_WAIT_MINUTES * 60:
                yield "a route holds notifications back", route["receiver"], key, route[key]
