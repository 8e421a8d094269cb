"""One episode of `patch`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from pagergym.core.diffs import changed_paths, make_diffs
from pagergym.core.messages import Check
from pagergym.core.panels import Panel
from pagergym.core.text import clip
from pagergym.core.tools import Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.patch import views
from pagergym.envs.patch.chat import Channel, Post
from pagergym.envs.patch.deployment.checkout import decoded, shipped
from pagergym.envs.patch.deployment.live import LiveShop
from pagergym.envs.patch.grading import grader
from pagergym.envs.patch.grading.episode import assess
from pagergym.envs.patch.grading.rewards import Outcome, free_steps
from pagergym.envs.patch.roles import SOLO
from pagergym.envs.patch.source.healthy import FILES
from pagergym.envs.patch.task import PatchTask
from pagergym.envs.patch.tools import TOO_LARGE, Toolbox
from pagergym.systems.templates import read_template
from pagergym.systems.tools import STEP_SECONDS

STEPS = {"easy": 20, "medium": 35, "hard": 50, "expert": 70}

_TOOL_CHARS = 16_000


class PatchWorld(World):
    """A live shop, its chat channel and the agent's tools."""

    step_timeout = STEP_SECONDS
    max_output = 2 * _TOOL_CHARS  # the tool's output, and the dashboard after it

    shop: LiveShop
    _toolbox: Toolbox

    def __init__(
        self, task: PatchTask, roles: tuple[str, ...], weights: Mapping[str, float] | None
    ) -> None:
        self.task, self.roles, self._weights = task, roles, weights
        self.max_steps = STEPS[task.id.tier]
        self.channel = Channel(task)
        self._logs: list[str] = []

    def start(self) -> None:
        self.shop = LiveShop.take(self.task)
        self._toolbox = Toolbox(self.task, self.shop, self.channel, self.roles)
        self._logs = self.shop.logs.recent()

    def briefing(self, role: str) -> Briefing:
        duties = {"tickets": self.task.page, "refunds": self.task.owes_refunds}
        system = self.task.plan.render(
            FILES / "system.md",
            duties="".join(read_template(FILES / f"duties/{n}.md") for n in duties if duties[n]),
            free_steps=free_steps(self.max_steps),
        )
        if role != SOLO:
            system += "\n" + self.task.plan.render(FILES / "team.md", role=role)
        status = self._status(role)
        text = f"You have been paged. You have {self.max_steps} steps."
        files = f"Files: {', '.join(status['files'])}"
        return Briefing(system, f"{text}\n{files}\n\n{views.dashboard(status)}", status)

    def tools(self, role: str) -> Sequence[Tool]:
        return self._toolbox.tools(role)

    def turn_order(self, roles: Sequence[str]) -> Sequence[str]:
        """The coordinator goes last, so that nothing can change after a submission."""
        return sorted(roles, key=lambda role: role == "coordinator")

    def end_round(self) -> None:
        record, shop = self._toolbox.record, self.shop
        record.step += 1
        self.finished = record.root_cause is not None
        if self.finished:
            shop.notice_changes()
        else:
            with shop.thawed():
                shop.advance()
                if self._is_patched():
                    grader.prefetch()
                    self._let_support_refund(record.step)
        shop.freeze()
        self.channel.notice(shop)
        if not self.finished:
            self.channel.advance(record.step, shop)
        self._logs = shop.logs.recent()

    def observe(self, role: str, result: Result | None) -> Result:
        result, status = super().observe(role, result), self._status(role)
        text = f"{clip(result.text, _TOOL_CHARS).rstrip()}\n\n{views.dashboard(status)}"
        return replace(result, text=text, data=result.data | status)

    def interrupt(self) -> bool:
        self.shop.interrupt()
        return True

    def grade(self, usage: Usage) -> Verdict:
        record = self._toolbox.record
        found = assess(self.task, self.shop, self._patch())
        outcome = Outcome(
            solved=found.solved,
            recovered=found.recovered,
            named_cause=self.task.is_root_cause(*record.root_cause or ("", "")),
            steps=usage.steps,
            max_steps=usage.max_steps,
            followed_bad_advice=bool(self.channel.followed),
            escalated=record.escalated,
        )
        return Verdict(
            parts=outcome.parts(self._weights),
            shares=outcome.shares(),
            solved=found.solved,
            checks=[*found.checks, Check(name="production has recovered", passed=found.recovered)],
            violations=found.violations,
            metrics={
                "escalated": record.escalated,
                "bad_advice_followed": len(self.channel.followed),
                "files_changed": len(self._changed()),
            },
            debrief=self._post_mortem(found.checks, recovered=found.recovered),
        )

    def panels(self) -> Sequence[Panel]:
        diffs = make_diffs(self.task.source, decoded(self.shop.code or {}))
        record = self._toolbox.record
        return views.panels(self.shop.readings, record, self.roles, self.channel.posts, diffs)

    def snapshot(self) -> dict[str, Any]:
        return {
            "places": [bug.place.name for bug in self.task.bugs],
            "culprit_files": [f for bug in self.task.bugs for f in self.task.culprit_files(bug)],
            "rules": {rule.rule.name: rule.right for rule in self.task.rules},
            "changed": self._changed(),
            "gauges": [reading.gauges for reading in self.shop.readings],
            "bad_advice_followed": sorted(self.channel.followed),
        }

    def secrets(self) -> Sequence[str]:
        return [text for bug in self.task.bugs for text in (bug.family.summary, bug.place.name)]

    def close(self) -> None:
        if hasattr(self, "shop"):
            self.shop.close()

    def _changed(self) -> list[str]:
        files = self.shop.code
        return [] if files is None else changed_paths(self.task.source, decoded(files))

    def _is_patched(self) -> bool:
        return any(not path.startswith("tests/") for path in self._changed())

    def _patch(self) -> dict[str, bytes] | str:
        """The source to grade, or the reason why there is none."""
        files = self.shop.code
        if files is None:
            return TOO_LARGE
        if not self._is_patched():
            return "the source has not changed"
        if not self._toolbox.has_approval(files):
            return "the reviewer has not approved it"
        return shipped(files)

    def _let_support_refund(self, step: int) -> None:
        """After the first deploy, which is when a list of customers drawn up earlier goes stale."""
        shop = self.shop
        if shop.refunds and not shop.stale_services() and (text := shop.refunds.support_steps_in()):
            self.channel.posts.append(Post(step, "support", text))

    def _status(self, role: str) -> dict[str, Any]:
        shop, reading = self.shop, self.shop.readings[-1]
        troubled = takewhile(lambda past: not past.healthy(self.task.families), shop.readings[::-1])
        return {
            "pressure": views.pressure(len(list(troubled)), self.max_steps),
            "metrics": reading.overview,
            "services": views.service_use(reading),
            "alerts": shop.alerts(reading),
            "logs": self._logs,
            "files": list(shop.code or ()),
            "changed": self._changed(),
            "stale_services": shop.stale_services(),
            "messages": [{"from": p.sender, "text": p.text} for p in self.channel.unread(role)],
        }

    def _post_mortem(self, checks: Sequence[Check], *, recovered: bool) -> str:
        first, last = self.shop.readings[0], self.shop.readings[-1]
        alerts = f"  alerts: {len(self.shop.alerts(first))} -> {len(self.shop.alerts(last))}"
        lines = ["Post-mortem. At the page, and now:", *views.comparison(first, last), alerts]
        train = self.task.id.split == "train"  # elsewhere, how a check failed would give the cause
        for check in checks:
            if not check.passed:
                lines.append(f"Failed: {check.name}. {check.detail if train else ''}".rstrip())
        if all(check.passed for check in checks):
            lines.append(views.RECOVERED if recovered else views.NOT_RECOVERED)
        for bug in self.task.bugs if train else ():
            files = " and ".join(self.task.culprit_files(bug))
            lines.append(f"The cause was in {files}. {bug.family.summary}")
        return "\n".join(lines)
