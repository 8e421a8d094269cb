"""The tools that run the agent's files through promtool and Alertmanager. None sees hidden data."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from pagergym.core.errors import ToolError, unknown
from pagergym.core.tools import Args, Result
from pagergym.systems.monitoring import Prometheus, Recording, alertmanager, plain_yaml, rulebook
from pagergym.systems.monitoring.alertmanager import CONFIG, Rejected
from pagergym.systems.monitoring.promql import selectors
from pagergym.systems.monitoring.promtool import (
    Answers,
    Labels,
    Promtool,
    Replay,
    complaint,
    remembering,
)

_MAX_POINTS = 30
_MAX_SERIES = 40
_MAX_ANNOTATED = 3
_TEST_CPU_SECONDS = 5
_TEST_FILE = re.compile(r"tests/[^/]*\.ya?ml")
_LABEL_NAME = re.compile(rf"(?!{alertmanager.RESERVED_PREFIX})[a-zA-Z_][a-zA-Z0-9_]*")


class RunChecks(Args):
    """Check the rule files with promtool and alertmanager.yml with amtool, run tests/, and
    report whatever else would be refused."""


class RouteTest(Args):
    """Give Alertmanager an alert, and see who is notified of it, and how."""

    labels: dict[str, str] = Field(min_length=1, max_length=30, description="With alertname.")
    also_firing: list[dict[str, str]] = Field(
        [], max_length=20, description="The labels of other alerts, to try inhibition."
    )


class Query(Args):
    """Evaluate PromQL over a ticket's incident data, at up to 30 times. The repo's rules run on
    that data as they stand now, so recorded series and ALERTS can be queried too. An alert that
    fires is shown with its annotations."""

    ticket: str = Field(description="Such as OPS-1234.")
    expr: str = Field(min_length=1, max_length=5000)
    start: int = Field(0, ge=0, description="A minute of the incident data.")
    end: int | None = Field(None, ge=0, description="A minute. The default is the last.")


def run_checks(prometheus: Prometheus, files: Mapping[str, str], refusals: Sequence[str]) -> Result:
    """The `run_checks` tool. `refusals` are the grader's own."""
    book, rules = prometheus.load(files), rulebook.rule_files(files)
    problems = {path: book.rejected.get(path, "") for path in rules}
    try:
        alertmanager.deliver(alertmanager.load(files.get(CONFIG, "")), [])
        problems[CONFIG] = ""
    except Rejected as error:
        problems[CONFIG] = str(error)
    problems["policy"] = "\n".join(refusals)
    tests = {path: files[path] for path in sorted(files) if _TEST_FILE.fullmatch(path)}
    if tests and not book.rejected:
        problems["tests/"] = _run_tests(
            prometheus.promtool, tuple(tests.items()), tuple(rules.items())
        )
    lines = [f"{path}: FAILED\n{why}" if why else f"{path}: ok" for path, why in problems.items()]
    for path in (path for path in problems if path in files):
        first, *rest = plain_yaml.documents(files[path])
        if rules.get(path, first) == first and not all(map(plain_yaml.is_blank, rest)):
            lines.append(f"(Only the first YAML document of {path} is read)")
    failed = [path for path, why in problems.items() if why]
    return Result("\n".join(lines), ok=not failed, data={"failed": failed})


@remembering(32)
def _run_tests(
    promtool: Promtool, tests: tuple[tuple[str, str], ...], rules: tuple[tuple[str, str], ...]
) -> str:
    files = dict(tests + rules)
    outcome = promtool.run(["test", "rules", *dict(tests)], files, _TEST_CPU_SECONDS, in_order=True)
    return complaint(outcome) if outcome.exit_code else ""


def route_test(files: Mapping[str, str], args: RouteTest) -> Result:
    """The `route_test` tool."""
    alerts = [args.labels, *args.also_firing]
    for name in (name for labels in alerts for name in labels):
        if not _LABEL_NAME.fullmatch(name):
            raise ToolError(f"{name[:80]!r} cannot be a label's name.")
    try:
        [deliveries] = alertmanager.deliver(alertmanager.load(files.get(CONFIG, "")), [alerts])
    except Rejected as error:
        return Result(str(error), ok=False)
    lines = []
    for labels, delivery in zip(alerts, deliveries, strict=True):
        outcome = "inhibited" if delivery.muted else ", ".join(delivery.destinations) or "nobody"
        lines.append(
            f"{_series_name(labels)}\n  receivers: {', '.join(delivery.receivers)}\n"
            f"  notified: {outcome}"
        )
        lines += [
            f"  {one.destination}: grouped by {_series_name(dict(one.group))}, "
            f"repeated every {one.repeat_minutes:g}m"
            for one in (() if delivery.muted else delivery.notifications)
        ]
    first = deliveries[0]
    data = {"receivers": first.receivers, "webhooks": first.destinations, "inhibited": first.muted}
    return Result("\n".join(lines), data=data)


def query(
    prometheus: Prometheus,
    incidents: Mapping[str, Recording],
    files: Mapping[str, str],
    args: Query,
) -> Result:
    """The `query` tool."""
    incident = {key.upper(): one for key, one in incidents.items()}.get(args.ticket.strip().upper())
    if incident is None:
        raise ToolError(unknown("ticket with incident data", args.ticket, incidents))
    times = _times(incident, args)
    book = prometheus.load(files)
    rules = book.closure(book.writers(selectors(args.expr)))
    [answers] = prometheus.answers([Replay(incident, rules, tuple((args.expr, t) for t in times))])
    notes = [f"({path} is not loaded: see run_checks)" for path in book.rejected]
    if answers.error:
        return Result("\n".join([answers.error, *notes]), ok=False)

    table: dict[str, dict[int, float]] = {}
    for time, samples in zip(times, answers.samples, strict=True):
        for labels, value in samples:
            table.setdefault(_series_name(labels), {})[time] = value
    lines = [f"minutes: {' '.join(map(str, times))}" if table else "No series."]
    for name, values in sorted(table.items())[:_MAX_SERIES]:
        lines += [name, "  " + " ".join(_number(values[t]) if t in values else "-" for t in times)]
    if len(table) > _MAX_SERIES:
        lines.append(f"({len(table) - _MAX_SERIES} more series are not shown)")
    lines += _annotations(prometheus, Replay(incident, rules, ()), times, answers)
    return Result("\n".join(lines + notes), data={"minutes": list(times), "series": len(table)})


def _annotations(
    prometheus: Prometheus, replay: Replay, times: Sequence[int], answers: Answers
) -> list[str]:
    """Those of the first few alerts in the answers, when each was last seen firing."""
    last = {
        labels["alertname"]: time
        for time, samples in zip(times, answers.samples, strict=True)
        for labels, _ in samples
        if labels.get("alertstate") == "firing" and "alertname" in labels
    }
    if not last:
        return []
    [seen] = prometheus.answers([replace(replay, alerts=tuple(last.items())[:_MAX_ANNOTATED])])
    return [
        f"{labels.get('alertname')} says {_series_name(notes)}" for labels, notes in seen.alerts
    ]


def _times(incident: Recording, args: Query) -> list[int]:
    last = incident.times[-1]
    end = last if args.end is None else args.end
    # A time between two evaluations stands for the earlier one.
    times = [time for time in incident.times if args.start - incident.step < time <= end]
    if not times or args.start > end:
        raise ToolError(f"This incident data runs from minute 0 to {last}, and start comes first.")
    return times[:: -(-len(times) // _MAX_POINTS)]


def _series_name(labels: Labels) -> str:
    pairs = ", ".join(f'{name}="{value}"' for name, value in labels.items() if name != "__name__")
    return f"{labels.get('__name__', '')}{{{pairs}}}"


def _number(value: float) -> str:
    """Whole numbers in full, so that a large counter is seen to grow."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
