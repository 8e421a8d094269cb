"""Mistakes in rules. Each is an edit to a standard alert's right rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pagergym.envs.alerts.company import BUCKETS, Company
from pagergym.envs.alerts.defects.base import Defect, Draft, Fault
from pagergym.envs.alerts.standards import (
    FastBurn,
    InstanceDown,
    JobFailures,
    LatencyBurn,
    LatencyHigh,
    Outage,
    PoolFull,
    QueueBacklog,
    SlowBurn,
    Standard,
)
from pagergym.systems.monitoring.rule import Rule

Edit = Callable[[Standard, list[Rule]], list[Rule]]
Signs = dict[type[Standard], tuple[str, str]]

_BURNS = (FastBurn, SlowBurn, LatencyBurn)
_GROWTH = r"(?:rate|increase)\((\w+\{[^}]*\})\[(\w+)\]\)"
_EVERY, _FIRST, _ALERT = slice(None), slice(1), slice(-1, None)

SYMPTOMS = {
    "missed": "The {notice} that this calls for came late, lapsed or never came.",
    "noise": "The team got a {notice} about {topic} all the same.",
    "lingers": "The {notice} about {topic} stayed open long after that.",
    "duplicates": "The team got more than one {notice} for the same thing.",
    "severity": "It reached the team, but not as the {notice} that it should have been.",
    "team": "The {notice} went to a team that does not own the service.",
    "summary": "The {notice} came, but its summary did not say where the trouble was.",
    "gap": "The dashboard showed no data for its share of errors.",
    "unwritten": "Nobody was told: the alert that the catalogue gives it has yet to be written.",
}


@dataclass(frozen=True)
class RuleDefect(Defect):
    """An edit to one standard alert's rules."""

    name: str
    edit: Edit
    signs: Mapping[type[Standard], tuple[str, str]]
    """For each standard that it can befall, its symptom and the phase that shows it."""
    background: bool = True
    remedy: str = ""

    def faults(self, company: Company, standards: Sequence[Standard]) -> Iterator[Fault]:
        for standard in standards:
            if type(standard) in self.signs:
                symptom, phase = self.signs[type(standard)]
                yield Fault(
                    defect=self.name,
                    subjects=(f"alert:{standard.name}",),
                    apply=partial(self._apply, standard),
                    weight=3 if standard.pages else 2,
                    symptom=symptom,
                    remedy=self.remedy,
                    standard=standard,
                    phase=phase,
                    excludes=(f"owner:{standard.name}",) if symptom == "team" else (),
                )

    def _apply(self, standard: Standard, draft: Draft) -> None:
        draft.rules[standard.name] = self.edit(standard, draft.rules[standard.name])


def _sign(symptom: str, phase: str, *kinds: type[Standard]) -> Signs:
    return dict.fromkeys(kinds, (symptom, phase))


def _missed(*kinds: type[Standard]) -> Signs:
    return _sign("missed", "outage", *kinds)


def _rewrite(
    pattern: str,
    new: str | Callable[[re.Match[str]], str],
    where: slice = _EVERY,
    count: int = 0,
) -> Edit:
    def edit(_: Standard, rules: list[Rule]) -> list[Rule]:
        edited = list(rules)
        edited[where] = [
            replace(rule, expr=re.sub(pattern, new, rule.expr, count=count))
            for rule in rules[where]
        ]
        return edited

    return edit


def _on_alert(change: Callable[[Standard, Rule], Rule]) -> Edit:
    return lambda standard, rules: [*rules[:-1], change(standard, rules[-1])]


def _scale_threshold(times: float) -> Edit:
    def edit(standard: Standard, rules: list[Rule]) -> list[Rule]:
        is_burn = isinstance(standard, _BURNS)
        number = r"(?<=\* )[\d.]+" if is_burn else r"(?<=> )[\d.]+"
        scale = _rewrite(number, lambda n: f"{float(n[0]) * times:g}", _ALERT, 0 if is_burn else 1)
        return scale(standard, rules)

    return edit


def _without_clause(position: int) -> Edit:
    def change(_: Standard, alert: Rule) -> Rule:
        clauses = re.split(r"(\n(?:and|or)\n)", alert.expr)
        joint, clauses = clauses[1], clauses[::2]
        del clauses[position]
        return replace(alert, expr=joint.join(clauses))

    return _on_alert(change)


def _shorten_window(standard: Standard, rules: list[Rule]) -> list[Rule]:
    short = "[2m]" if isinstance(standard, JobFailures) else "[5m]"
    return _rewrite(r"\[\w+\]", short, _FIRST)(standard, rules)


def _select_neighbour(standard: Standard, rules: list[Rule]) -> list[Rule]:
    wrong = f'="{standard.company.neighbour.name}"'
    return _rewrite(f'="{standard.service.name}"', wrong, _FIRST)(standard, rules)


def _next_bucket(found: re.Match[str]) -> str:
    return f"{BUCKETS[BUCKETS.index(float(found[0])) + 1]:g}"


def _misspell(_: Standard, rules: list[Rule]) -> list[Rule]:
    return [replace(rules[0], name=rules[0].name.replace("s:", ":", 1)), *rules[1:]]


def _swap_severity(standard: Standard, alert: Rule) -> Rule:
    company = standard.company
    return alert.labelled(severity=company.ticket if standard.pages else company.page)


def _misassign(standard: Standard, alert: Rule) -> Rule:
    return alert.labelled(team=standard.company.other_team(standard.service.team))


def _name_pod(_: Standard, alert: Rule) -> Rule:
    notes = tuple((key, text.replace(".instance", ".pod")) for key, text in alert.annotations)
    return replace(alert, annotations=notes)


RULE_DEFECTS = (
    RuleDefect(
        "rate-of-gauge",
        _rewrite(r"\w+\{[^}]*\}", r"rate(\g<0>[5m])", count=1),
        _missed(QueueBacklog, PoolFull),
    ),
    RuleDefect(
        "raw-counter",
        _rewrite(_GROWTH, r"\1", _FIRST),
        _missed(*_BURNS, LatencyHigh) | _sign("noise", "calm", JobFailures),
    ),
    RuleDefect(
        "no-for",
        _on_alert(lambda _, alert: replace(alert, hold="")),
        _sign("noise", "spikes", QueueBacklog, PoolFull, LatencyHigh)
        | _sign("noise", "flapping", Outage, InstanceDown),
    ),
    RuleDefect(
        "for-too-long",
        _on_alert(lambda _, alert: replace(alert, hold="1h")),
        _missed(Outage, FastBurn, LatencyBurn, QueueBacklog),
    ),
    RuleDefect("lost-grouping", _rewrite(r", instance\)", ")"), _missed(PoolFull)),
    RuleDefect(
        "no-aggregation",
        _rewrite(r"max by \(\w+\) \((.*)\)", r"\1"),
        _sign("duplicates", "outage", QueueBacklog),
    ),
    RuleDefect("lost-le", _rewrite(r", le\)", ")"), _missed(LatencyHigh)),
    RuleDefect("wrong-bucket", _rewrite(r'(?<=le=")[\d.]+', _next_bucket), _missed(LatencyBurn)),
    RuleDefect(
        "wrong-quantile", _rewrite(r"quantile\([\d.]+", "quantile(0.5"), _missed(LatencyHigh)
    ),
    RuleDefect(
        "threshold-times-100", _scale_threshold(100), _missed(*_BURNS, LatencyHigh, PoolFull)
    ),
    RuleDefect(
        "threshold-over-100",
        _scale_threshold(0.01),
        _sign("noise", "calm", LatencyHigh, QueueBacklog, PoolFull),
    ),
    RuleDefect(
        "flipped-comparison",
        _rewrite(">", "<", _ALERT, count=1),
        _sign("noise", "calm", LatencyHigh, QueueBacklog, PoolFull, JobFailures),
    ),
    RuleDefect(
        "window-too-short",
        _shorten_window,
        _sign("noise", "spikes", *_BURNS) | _missed(JobFailures),
    ),
    RuleDefect("short-window-only", _without_clause(0), _sign("noise", "spikes", *_BURNS)),
    RuleDefect("long-window-only", _without_clause(1), _sign("lingers", "recovery", *_BURNS)),
    RuleDefect(
        "no-traffic-floor",
        _without_clause(-1),
        _sign("noise", "quiet-hours", *_BURNS, LatencyHigh),
    ),
    RuleDefect("no-absent", _without_clause(-1), _sign("missed", "vanished", Outage)),
    RuleDefect(
        "wrong-selector",
        _select_neighbour,
        _missed(*_BURNS, LatencyHigh, QueueBacklog, JobFailures, InstanceDown, Outage),
    ),
    RuleDefect(
        "no-selector",
        _rewrite(r"by \(\w+\) \((\w+)\{[^}]*\}\)", r"(\1)"),
        _sign("noise", "others", QueueBacklog),
    ),
    RuleDefect(
        "counts-4xx",
        _rewrite(r'"5\.\."', '"[45].."'),
        _sign("noise", "client-errors", FastBurn, SlowBurn),
    ),
    RuleDefect("misspelt-record", _misspell, _missed(*_BURNS, LatencyHigh)),
    RuleDefect(
        "delta-of-counter",
        _rewrite(_GROWTH, r"delta(\1[\2])"),
        _sign("missed", "restart", JobFailures),
    ),
    RuleDefect(
        "sum-before-increase",
        _rewrite(rf"(sum by \(\w+\)) \({_GROWTH}\)", r"increase(\1 (\2)[\3:1m])"),
        _sign("noise", "deploy", JobFailures),
    ),
    RuleDefect(
        "wrong-severity",
        _on_alert(_swap_severity),
        _sign("severity", "outage", Outage, InstanceDown, *_BURNS, LatencyHigh, QueueBacklog),
    ),
    RuleDefect(
        "wrong-team",
        _on_alert(_misassign),
        _sign("team", "outage", Outage, FastBurn, LatencyBurn, QueueBacklog, PoolFull),
    ),
    RuleDefect(
        "template-dropped-label",
        _rewrite(r" by \(\w+\) ", ""),
        _sign("summary", "outage", QueueBacklog, JobFailures),
    ),
    RuleDefect(
        "template-wrong-label",
        _on_alert(_name_pod),
        _sign("summary", "outage", InstanceDown, PoolFull),
    ),
    RuleDefect(
        "never-written",
        lambda _, rules: [],
        _missed(*_BURNS),
        background=False,
        remedy="The objective is new, and its rules have yet to be written.",
    ),
)
