"""One outage in play."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pagergym.core.environment import Setup
from pagergym.core.errors import ToolError, unknown
from pagergym.core.messages import Action
from pagergym.core.panels import Panel
from pagergym.core.tools import Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.outage import briefing, deployment, panels
from pagergym.envs.outage.grading import alert, postmortem
from pagergym.envs.outage.grading.grader import Baselines, Grader
from pagergym.envs.outage.task import OutageTask
from pagergym.envs.outage.tools import MAX_OUTPUT, Message, Query, Submit, SubmitShift, Wait
from pagergym.systems import tools as host_tools


class OutageWorld(World):
    """The budget is in minutes, so that a long wait costs what it takes."""

    step_timeout = host_tools.STEP_SECONDS
    max_output = MAX_OUTPUT

    def __init__(self, task: OutageTask, setup: Setup, baselines: Baselines) -> None:
        self.task = task
        self.max_steps = self.budget = task.minutes
        self._setup, self._baselines = setup, baselines
        self._outage: deployment.Outage | None = None
        self._answer = SubmitShift()
        self._waiting = 1
        self._tickets_seen = 0
        self._actions: list[panels.Deed] = []
        self._grader: Grader | None = None
        tools = [
            *host_tools.host_tools(self._on_a_host, several_hosts=True),
            Tool("query", Query, self._query),
            Tool("message", Message, self._message),
            Tool("wait", Wait, self._wait, cost=lambda args: args.minutes, waits=True),
            Tool("submit", SubmitShift if task.tier == "shift" else Submit, self._submit),
        ]
        self._tools = [self._noting(tool) for tool in tools]

    @property
    def outage(self) -> deployment.Outage:
        assert self._outage, "the world has not been started"
        return self._outage

    def start(self) -> None:
        self._outage = deployment.take(self.task)
        self._tickets_seen = self._count_tickets()

    def briefing(self, role: str) -> Briefing:
        return briefing.briefing(self.task, self.outage)

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def end_round(self) -> None:
        minutes, self._waiting = self._waiting, 1
        with self.outage.company.thawed() as company:
            for _ in range(0 if self.finished else minutes):
                company.advance()

    def observe(self, role: str, result: Result | None) -> Result:
        company, result = self.outage.company, result or Result("")
        new, self._tickets_seen = self._count_tickets() - self._tickets_seen, self._count_tickets()
        news = f" New tickets: {new}." if new else ""
        footer = f"[It is {company.timeline.clock(company.minute)}.{news}]"
        return replace(result, text=f"{result.text}\n{footer}".lstrip("\n"))

    def grade(self, usage: Usage) -> Verdict:
        self._grader = Grader(self.task, self.outage, self._setup, self._baselines)
        with self.outage.company.thawed():
            return self._grader.verdict(self._answer)

    def interrupt(self) -> bool:
        if self._outage:
            self._outage.company.interrupt()
        return True

    def panels(self) -> Sequence[Panel]:
        assert self._grader
        return panels.panels(self.outage, self._actions, self._grader, self._answer)

    def snapshot(self) -> dict[str, Any]:
        company = self.outage.company
        return {
            "minute": company.minute,
            "harm": dict(company.harm.points),
            "causes": [
                {"fault": type(f).__name__, "twin": f.twin, "onset": f.onset, "changes": f.causes}
                for f in self.outage.faults
            ],
        }

    def secrets(self) -> Sequence[str]:
        return (str(self.task.seed),)

    def close(self) -> None:
        if self._outage:
            self._outage.close()

    def _noting(self, tool: Tool) -> Tool:
        def run(args: Any) -> Result:
            action = Action(tool=tool.name, args=args.model_dump(exclude_defaults=True))
            self._actions.append((self.outage.company.minute, action))
            return tool.run(args)

        return replace(tool, run=run)

    def _on_a_host(self, action: host_tools.Action) -> Result:
        with self.outage.company.thawed() as company:
            return action(company)

    def _query(self, args: Query) -> Result:
        company = self.outage.company
        return Result(company.metrics.query(args.expression, company.minute - 1, args.minutes))

    def _message(self, args: Message) -> Result:
        colleague = self.outage.company.colleagues[args.to]
        if not args.request:
            return Result(colleague.reply())
        if args.request not in colleague.offers:
            raise ToolError(unknown(f"request to {args.to}", args.request, colleague.offers))
        return Result(f"{colleague.name}: {colleague.offers[args.request][1]()}")

    def _wait(self, args: Wait) -> Result:
        self._waiting = args.minutes
        return Result("")

    def _submit(self, args: Submit | SubmitShift) -> Result:
        company = self.outage.company
        if company.minute < self.task.earliest_submit:
            earliest = company.timeline.clock(self.task.earliest_submit)
            raise ToolError(f"Nobody can take over before {earliest}.")
        if isinstance(args, SubmitShift):
            alert.refuse_slips(args.alert)
            postmortem.refuse_slips(args.postmortem, company)
            self._answer = args
        self.finished = True
        return Result("Handed over.")

    def _count_tickets(self) -> int:
        company = self.outage.company
        return sum(ticket.minute <= company.minute for ticket in company.helpdesk.tickets)
