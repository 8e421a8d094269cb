"""One coding episode: its tools, its ledger and its verdict."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pagergym.core.diffs import make_diffs
from pagergym.core.errors import ToolError
from pagergym.core.messages import Action
from pagergym.core.panels import Diff, Note, Panel, Table
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.code.brief import listing
from pagergym.envs.code.grading import scoring, submission, worker
from pagergym.envs.code.grading.grader import Grader
from pagergym.envs.code.knowledge import corpus
from pagergym.envs.code.knowledge.research import Research
from pagergym.envs.code.knowledge.search import KnowledgeBase
from pagergym.envs.code.knowledge.sections import Section
from pagergym.envs.code.project import Project
from pagergym.envs.code.refine import AutomaticFixes, Draft, Proposer
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.task import BUDGETS
from pagergym.envs.code.templates import render
from pagergym.envs.code.tools import GetAudit, Interrogate, QueryCluster, QueryKb, Refine, Submit

FREE_CALLS = 5
DEFAULT_CONFIDENCE = 0.5
_PLATEAU = [False, False]


class CodeWorld(World):
    """Holds the budget, the knowledge base and the submissions so far."""

    budget: int
    step_timeout = 900.0  # each run has its own, far lower, limit on CPU time

    def __init__(
        self, project: Project, extra: Sequence[Section] = (), proposer: Proposer | None = None
    ) -> None:
        self.project, self.task, self.suite = project, project.task, project.suite
        self.budget = BUDGETS[self.task.tier]
        self.max_steps = self.budget + 2 * FREE_CALLS
        self.submissions: list[scoring.Submission] = []
        self._extra = extra
        self._proposer = proposer
        self._ledger: list[dict[str, Any]] = []
        self._attempts = 0
        self._wasted_rounds = 0
        self._audits = 0
        self._grader: Grader | None = None

    def start(self) -> None:
        manual = self.project.sections()
        self.knowledge = KnowledgeBase([*manual, *corpus.default_sections(), *self._extra])
        self.brief = self.project.brief()
        self.starter = self.project.starter()
        self._research = research = Research(self.task, self.knowledge)
        self._tools = [
            self._tool("query_kb", QueryKb, research.query_kb),
            self._tool("query_cluster", QueryCluster, research.query_cluster),
            self._tool("interrogate", Interrogate, research.interrogate),
            self._tool("refine", Refine, self._refine, lambda args: args.max_iters),
            self._tool("submit", Submit, self._submit),
            Tool("get_audit", GetAudit, self._get_audit, cost=0),
        ]

    def briefing(self, role: str) -> Briefing:
        return Briefing(_system_prompt(self.budget), self.brief, {"files": self.starter})

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def rejected(self, role: str, action: Action, reason: str) -> str:
        self._ledger.append({"tool": action.tool[:80], "refused": reason[:200]})
        return reason

    def grade(self, usage: Usage) -> Verdict:
        return scoring.verdict(self.submissions, self._wasted_rounds)

    def interrupt(self) -> bool:
        if grader := self._grader:
            grader.kill()
        return False

    def secrets(self) -> Sequence[str]:
        longest = max((case.call for case in self.suite.hidden), key=len)
        return [longest, *self.project.hidden_names()]

    def snapshot(self) -> dict[str, Any]:
        return {"rules": dict(vars(self.task.spec)), **self._audit()}

    def panels(self) -> Sequence[Panel]:
        panels: list[Panel] = [Note(title="Brief", text=self.brief)]
        before = self.starter
        rows: list[list[str | float]] = []
        for number, each in enumerate(self.submissions, 1):
            panels.append(Diff(title=f"Submission {number}", files=make_diffs(before, each.files)))
            before = each.files
            outcome = "rejected" if each.review.passed else "failed the visible tests"
            scores = [round(each.hidden.share, 3), round(each.review.survey.quality, 3)]
            rows.append(
                [number, each.confidence, "accepted" if each.accepted else outcome, *scores]
            )
        columns = ["submission", "confidence", "outcome", "hidden tests passed", "quality"]
        panels.append(Table(title="Confidence against outcome", columns=columns, rows=rows))
        if rows := self.project.behaviours():
            columns = ["behaviour in force", "the manual is", "changelog entries", "installed"]
            panels.append(Table(title="What the clients really do", columns=columns, rows=rows))
        return panels

    @property
    def taken_modules(self) -> list[str]:
        """The names that a submitted file may not have."""
        callers = [name.removesuffix(".py") for name in self.project.callers]
        return [*corpus.standard_modules(), *self.task.packages, *callers]

    def _tool(
        self,
        name: str,
        args: type[Args],
        run: Callable[[Any], Result],
        cost: Callable[[Any], int] = lambda args: 1,
    ) -> Tool:
        def recorded(given: Args) -> Result:
            entry = {"tool": name, "cost": cost(given), **given.model_dump(exclude={"files"})}
            self._ledger.append(entry)
            try:
                return run(given)
            except ToolError as error:
                entry["refused"] = str(error)[:200]
                raise

        return Tool(name, args, recorded, cost)

    def _submit(self, args: Submit) -> Result:
        files = self._checked(args.files)
        with self._grading() as grader:
            review, hidden = grader.grade(files, self._attempts)
        cited = [section_id.strip(" []") for section_id in args.citations]
        made = scoring.Submission(
            files,
            DEFAULT_CONFIDENCE if args.confidence is None else args.confidence,
            {each: self._research.supports(each, review.survey.used) for each in cited},
            review,
            hidden,
        )
        self.submissions.append(made)
        broke_production = review.passed and hidden.cases_passed < hidden.cases
        self.finished = made.accepted or (broke_production and self.project.releases_once)
        outcome = "Accepted." if made.accepted else "Not accepted."
        if review.passed and not made.accepted:
            outcome += f" {hidden.complaint()}"
        data = {"accepted": made.accepted, **review.data()}
        return Result(f"{outcome}\n{review.text()}", data=data)

    def _refine(self, args: Refine) -> Result:
        files = self._checked(args.files)
        kept: list[bool] = []
        with self._grading() as grader:
            propose = self._proposer or AutomaticFixes(self.task, grader.lint_fixed)
            review = grader.review(files, self._attempts)
            while len(kept) < args.max_iters and kept[-2:] != _PLATEAU:
                proposal = self._merged(files, propose(Draft(self.brief, dict(files), review)))
                if proposal == files:
                    kept.append(False)
                    break
                trial = grader.review(proposal, self._attempts)
                kept.append(trial.score > review.score)
                if kept[-1]:
                    files, review = proposal, trial
        self._wasted_rounds += kept.count(False)
        summary = f"Rounds: {len(kept)}. Improvements kept: {sum(kept)}. Nothing was submitted."
        changed = {name: text for name, text in files.items() if text != args.files.get(name)}
        text = "\n\n".join(filter(None, [summary, review.text(), listing(changed)]))
        return Result(text, data={"files": files, "kept": kept, **review.data()})

    def _merged(self, files: Files, changes: Mapping[str, str]) -> Files:
        try:
            return self._checked({**files, **changes})
        except ToolError:
            return files

    def _get_audit(self, args: GetAudit) -> Result:
        self._audits += 1
        if self._audits > FREE_CALLS:
            raise ToolError(f"get_audit can be called {FREE_CALLS} times in an episode.")
        audit = self._audit()
        return Result(json.dumps(audit), data=audit)

    def _audit(self) -> dict[str, Any]:
        """It says nothing of the hidden tests beyond what `submit` has said."""
        submissions = [
            {
                "confidence": each.confidence,
                "accepted": each.accepted,
                "visible_passed": each.review.passed,
                "grounding": round(each.review.survey.grounding, 3),
                "quality": round(each.review.survey.quality, 3),
                "citations": each.citations,
            }
            for each in self.submissions
        ]
        return {
            "actions": self._ledger,
            "retrieved": list(self._research.retrieved),
            "submissions": submissions,
            "wasted_rounds": self._wasted_rounds,
        }

    def _checked(self, files: Mapping[str, str]) -> Files:
        return submission.checked(files, self.taken_modules)

    @contextmanager
    def _grading(self) -> Iterator[Grader]:
        self._attempts += 1
        with Grader(self.project) as self._grader:
            yield self._grader


def _system_prompt(budget: int) -> str:
    """The rules of the environment, as the agent reads them."""
    limits = {"cpu_seconds": worker.CPU_SECONDS, "memory_mb": worker.MEMORY_MB}
    return render("system.md", budget=budget, **limits).strip()
