"""Load rule files and replay them on recordings, doing no piece of work twice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from pagergym.core.yaml_tree import Flaw
from pagergym.systems.monitoring import rulebook
from pagergym.systems.monitoring.promtool import STOPPED, Answers, Labels, Promtool, Replay
from pagergym.systems.monitoring.recording import Recording
from pagergym.systems.monitoring.rulebook import MAX_RULES, Rulebook, RuleFile

K = TypeVar("K")
V = TypeVar("V")

_MAX_OVERRUNS = 2
_MAX_REMEMBERED = 500
_BITS = 50  # evaluations that one float's exact bits can hold


class RulesError(Exception):
    """Prometheus refuses these rules, or cannot evaluate them. The message is promtool's."""


class Prometheus:
    """promtool, with a cache of what it has said. Any thread may use it."""

    def __init__(self, promtool: Promtool | None = None) -> None:
        self.promtool = promtool or Promtool()
        self._complaints: dict[tuple[str, str], str] = {}
        self._answers: dict[Replay, Answers] = {}

    def firing(self, text: str, recording: Recording) -> list[tuple[Labels, int]]:
        """Each alert of one rule file, with each minute at which it fires. Raises `RulesError`."""
        book = self.load({"rules/alerts.yml": text})
        if book.rejected:
            raise RulesError(*book.rejected.values())
        rules = book.closure(book.rules)
        [answers] = self.answers([Replay(recording, rules, firing_queries(recording))])
        if answers.error:
            raise RulesError(answers.error)
        return sorted(read_firing(recording, answers), key=lambda found: found[1])

    def load(self, files: Mapping[str, str]) -> Rulebook:
        """The rules in the files that promtool accepts."""
        texts = rulebook.rule_files(files)
        known = self._complaints = _bounded(self._complaints)
        fresh = {path: text for path, text in texts.items() if (path, text) not in known}
        said = self.promtool.check(fresh)
        known.update({(path, texts[path]): why for path, why in said.items() if why != STOPPED})

        loaded: dict[str, RuleFile] = {}
        rejected = {
            path: why for path, text in texts.items() if (why := known.get((path, text), STOPPED))
        }
        room = MAX_RULES
        for path in [path for path in texts if path not in rejected]:
            try:
                file = rulebook.parse(texts[path])
            except Flaw as flaw:
                rejected[path] = f"{path}, line {flaw.line or 1}: {flaw}"
                continue
            if len(file.rules) > room:
                rejected[path] = f"{path}: a repo may hold at most {MAX_RULES} rules"
            else:
                loaded[path], room = file, room - len(file.rules)
        return Rulebook(loaded, rejected)

    def answers(self, replays: Sequence[Replay]) -> Iterator[Answers]:
        """After a few overruns the rest count as overruns too.

        An overrun is not remembered: this machine may have killed the jail, and others share us.
        """
        known = self._answers = _bounded(self._answers)
        unknown = [replay for replay in replays if replay not in known]
        fresh = self.promtool.replay(unknown)
        overruns = 0
        for replay in replays:
            if overruns >= _MAX_OVERRUNS:
                yield Answers(error=STOPPED)
                continue
            answers = next(fresh) if replay in unknown else known[replay]
            if answers.error == STOPPED:
                overruns += 1
            else:
                known[replay] = answers
            yield answers


def _bounded(memory: dict[K, V]) -> dict[K, V]:
    return memory if len(memory) < _MAX_REMEMBERED else {}


def firing_queries(recording: Recording) -> tuple[tuple[str, int], ...]:
    """Queries whose answers have one bit for each evaluation at which an alert was firing."""
    seconds = recording.step * 60
    bits = f'ALERTS{{alertstate="firing"}} * 2 ^ (time() / {seconds} % {_BITS})'
    # Half a step short, so that it makes no difference whether windows are open on the left.
    return tuple(
        (f"sum_over_time(({bits})[{len(times) * seconds - seconds // 2}s:{seconds}s])", times[-1])
        for times in _chunks(recording)
    )


def read_firing(recording: Recording, answers: Answers) -> list[tuple[Labels, int]]:
    """From the answers to `firing_queries`, each alert with each minute at which it fired."""
    return [
        (labels, time)
        for times, samples in zip(_chunks(recording), answers.samples, strict=False)
        for labels, mask in samples
        for bit, time in enumerate(times)
        if 0 < mask < 2**_BITS and int(mask) >> bit & 1
    ]


def _chunks(recording: Recording) -> list[range]:
    return [recording.times[at : at + _BITS] for at in range(0, len(recording.times), _BITS)]
