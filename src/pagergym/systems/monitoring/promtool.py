"""Ask the real promtool what rules do.

promtool only compares results with expectations. So every question expects nothing, and the
answers are read from its report of what it got instead.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from pagergym.sandbox import jail
from pagergym.systems.monitoring.promql import selectors
from pagergym.systems.monitoring.recording import Recording
from pagergym.systems.monitoring.rule import Rule
from pagergym.systems.monitoring.rulebook import reads

VERSIONS = "Prometheus 2.53 and Alertmanager 0.28"
"""Those in the image."""
GO_SETTINGS = {"GOMAXPROCS": "1", "GOGC": "400"}
CPU_SECONDS = 3
"""For one replay, which takes about a twentieth of that with the reference rules."""
STOPPED = "Stopped: it needed more CPU time, memory or output than the limits allow."

_ONE_STREAM = ("sh", "-c", 'exec "$@" >&2', "sh")
_BATCH = 8  # replays in one process, whose start costs as much as a replay
_QUOTED = r'"(?:\\.|[^"\\])*"'
_SET = rf'\{{((?:{_QUOTED}|[^"{{}}])*)\}}'
_PAIR = re.compile(rf"(\w+)=({_QUOTED})")
_SAMPLE = re.compile(rf"{_SET} ([^,\s]+)")
_ALERT = re.compile(rf"^ +Labels:{_SET}\n +Annotations:{_SET},?$", re.MULTILINE)
_ANSWER = re.compile(
    r'^    expr: ".*\\n# (\d+)", time: \S+,(?: err: (.*)|\n +exp: nil\n +got: (.*))$', re.MULTILINE
)

Labels = dict[str, str]


@dataclass(frozen=True)
class Replay:
    """Rules to evaluate over a recording, in this order, and what to ask afterwards."""

    recording: Recording
    rules: tuple[Rule, ...]
    queries: tuple[tuple[str, int], ...]
    """Pairs of PromQL and a minute."""
    alerts: tuple[tuple[str, int], ...] = ()
    """Pairs of an alert's name and a minute, to see its annotations then."""


@dataclass(frozen=True)
class Answers:
    """What promtool said to a replay's questions."""

    samples: list[list[tuple[Labels, float]]] = field(default_factory=list)
    """For each query."""
    alerts: list[tuple[Labels, Labels]] = field(default_factory=list)
    """Labels and annotations."""
    error: str = ""


@dataclass(frozen=True)
class Promtool:
    """Runs promtool in a jail."""

    program: Path | None = None
    """Another build to use in place of the image's."""

    def run(
        self,
        args: Sequence[str],
        files: Mapping[str, str],
        cpu_seconds: int = CPU_SECONDS,
        *,
        in_order: bool = False,
    ) -> jail.Outcome:
        """`in_order` makes one stream of both, which keeps each failure under its heading."""
        mounts = {"/opt/promtool": jail.publish(self.program)} if self.program else {}
        return jail.run(
            [*_ONE_STREAM * in_order, "/opt/promtool" if self.program else "promtool", *args],
            files=files,
            mounts=mounts,
            env=GO_SETTINGS,
            limits=jail.Limits(cpu_seconds=cpu_seconds, wall_seconds=60.0 * cpu_seconds),
        )

    def check(self, files: Mapping[str, str]) -> dict[str, str]:
        """For each rule file, promtool's complaint, or "" if it has none."""
        if not files:
            return {}
        outcome = self.run(["check", "rules", "--lint=none", *files], files)
        if outcome.exit_code == 0:
            return dict.fromkeys(files, "")
        if len(files) > 1:
            return {path: self.check({path: text})[path] for path, text in files.items()}
        return dict.fromkeys(files, complaint(outcome))

    def replay(self, replays: Sequence[Replay]) -> Iterator[Answers]:
        """Answers in order. One replay's error or overrun never changes another's answers."""
        done = 0
        while done < len(replays):
            answers = self._batch(replays[done : done + _BATCH])
            if answers[-1].error == STOPPED and len(answers) > 1:
                answers.pop()  # the ones before it used some of its time
            done += len(answers)
            yield from answers

    def _batch(self, replays: Sequence[Replay]) -> list[Answers]:
        """Answers up to the first error, whose text could pass for further reports."""
        files = {}
        for number, replay in enumerate(replays):
            groups = [{"name": "replay", "rules": [rule.written() for rule in replay.rules]}]
            files[f"{number}.rules"] = json.dumps({"groups": groups}, ensure_ascii=False)
            files[f"{number}.test"] = _test_file(replay, f"{number}.rules")
        outcome = self.run(["test", "rules", *(f"{n}.test" for n in range(len(replays)))], files)
        reports = outcome.stderr.decode(errors="replace").split("  FAILED:\n")[1:]
        answers = []
        for replay, report in zip(replays, [*reports, ""], strict=False):
            answers.append(_read(report, replay))
            if answers[-1].error:
                break
        return answers


def complaint(outcome: jail.Outcome) -> str:
    """What a checker said. A Go program that runs out of memory dumps its stacks."""
    if outcome.stopped or b"\ngoroutine " in outcome.stderr:
        return STOPPED
    return outcome.text.strip()


def remembering(size: int) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Cache a checker's complaints, but never `STOPPED`, which may be this machine's doing."""

    def decorate(check: Callable[..., str]) -> Callable[..., str]:
        @lru_cache(maxsize=size)
        def finished(*arguments: Hashable) -> str:
            if (said := check(*arguments)) == STOPPED:
                raise _StoppedError
            return said

        def cached(*arguments: Hashable) -> str:
            try:
                return finished(*arguments)
            except _StoppedError:
                return STOPPED

        return cached

    return decorate


class _StoppedError(Exception):
    pass


def _test_file(replay: Replay, rule_file: str) -> str:
    wanted = {selector for rule in replay.rules for selector in reads(rule)}
    wanted |= {selector for expr, _ in replay.queries for selector in selectors(expr)}
    names = {selector.name for selector in wanted}
    inputs = [
        one.written()
        for one in replay.recording.series
        if (None in names or one.name in names)
        and any(selector.may_match(one.name, one.labels) for selector in wanted)
    ]
    # The last query always has an answer, which shows that the report is whole.
    queries = enumerate([*replay.queries, ("1", 0)])
    test = {
        "interval": "1m",
        "input_series": inputs,
        "alert_rule_test": [{"alertname": name, "eval_time": f"{t}m"} for name, t in replay.alerts],
        "promql_expr_test": [
            {"expr": f"{expr}\n# {number}", "eval_time": f"{time}m"}
            for number, (expr, time) in queries
        ],
    }
    step = f"{replay.recording.step}m"
    document = {"rule_files": [rule_file], "evaluation_interval": step, "tests": [test]}
    return json.dumps(document, ensure_ascii=False)


def _read(report: str, replay: Replay) -> Answers:
    if failed := re.search(r"^    rule: .*", report, re.MULTILINE):
        return Answers(error=failed[0].strip())
    if not report.startswith(("    alertname: ", "    expr: ")):
        return Answers(error=report.strip() or STOPPED)
    samples: dict[int, list[tuple[Labels, float]]] = {}
    for number, error, got in _ANSWER.findall(report):
        if error:
            return Answers(error=error)
        samples[int(number)] = [(_labels(s), float(value)) for s, value in _SAMPLE.findall(got)]
    if len(replay.queries) not in samples:
        return Answers(error=STOPPED)
    return Answers(
        [samples.get(number, []) for number in range(len(replay.queries))],
        [(_labels(labels), _labels(notes)) for labels, notes in _ALERT.findall(report)],
    )


def _labels(text: str) -> Labels:
    # Go's escapes in a quoted string are all Python's too.
    return {name: ast.literal_eval(quoted) for name, quoted in _PAIR.findall(text)}
