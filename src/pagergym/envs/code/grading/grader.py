"""The grader. It holds the expected answers, and exchanges only plain data with a submission."""

from __future__ import annotations

import builtins
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any, Self

from pagergym.core.errors import InfrastructureError
from pagergym.core.text import clip, valid_unicode
from pagergym.envs.code.grading.findings import Analysis, HiddenResult, Review
from pagergym.envs.code.grading.submission import is_test
from pagergym.envs.code.grading.worker import Message, Responder, Stopped, Worker
from pagergym.envs.code.project import Project
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.suite import CallTest


class Grader:
    """Has a jail for each kind of work, started when first needed, so that they can overlap."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._task = task = project.task
        self._suite = project.suite
        self._registry = project.server()
        self._tester = Worker(with_pytest=True)
        # Grounding imports pytest if the files do.
        self._checker = Worker(with_pytest=task.needs_tests)
        # Solutions run out of sight of the agent's tests, and fork faster without pytest.
        self._caller = Worker()
        self._workers = (self._tester, self._checker, self._caller)

    def review(self, files: Files, attempt: int) -> Review:
        """The visible checks alone."""
        with ThreadPoolExecutor(1) as beside:
            survey = beside.submit(self._survey, files)
            review = self._run_visible(files, attempt)
        return replace(review, survey=survey.result())

    def grade(self, files: Files, attempt: int) -> tuple[Review, HiddenResult]:
        """Hidden checks run last, so that nothing learnt of them can be shown to the agent."""
        with ThreadPoolExecutor(1) as beside:
            survey = beside.submit(self._survey, files)
            review = self._run_visible(files, attempt)
            hidden = self._run_hidden(files, review)
        return replace(review, survey=survey.result()), hidden

    def lint_fixed(self, files: Files) -> Files:
        """The files after ruff's safe fixes."""
        try:
            with self._checker.job("survey", files, fix=True):
                return dict(self._checker.receive()["files"])
        except Stopped:
            return files

    def kill(self) -> None:
        """From any thread, stop what is running."""
        for worker in self._workers:
            worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.release()

    def _run_visible(self, files: Files, attempt: int) -> Review:
        """A review that still lacks its survey."""
        cases = self._suite.visible(attempt)
        failures, stopped = self._run_cases(files, cases)
        own_tests = None
        if self._task.needs_tests and not stopped:
            own_tests = self._run_tests(
                files, self._task.packages, self._serve_library, explain=True
            )
        return Review(Analysis(), len(cases), failures, own_tests, stopped)

    def _run_hidden(self, files: Files, review: Review) -> HiddenResult:
        hidden = self._suite.hidden
        bugs = self._project.planted_bug_count()
        if review.stopped:
            return HiddenResult(len(hidden), bugs, faults=review.failures[-1:])
        failures, _ = self._run_cases(files | self._project.callers, hidden)
        passed = len(hidden) - len(failures)
        if failures or not bugs or not review.passed:
            return HiddenResult(len(hidden), bugs, passed, faults=failures)
        return HiddenResult(len(hidden), bugs, passed, *self._try_tests(files))

    def _survey(self, files: Files) -> Analysis:
        if survey := self._try_survey(files):
            return survey
        if self._try_survey(self._project.reference()):
            return Analysis(failed=True)
        raise InfrastructureError("A checker fails even on the reference solution.")

    def _try_survey(self, files: Files) -> Analysis | None:
        stubs = self._project.stubs()
        tests = [name for name in files if is_test(name)]
        try:
            with self._checker.job("survey", files, stubs=stubs, tests=tests, fix=False):
                return Analysis.model_validate(self._checker.receive())
        except Stopped:
            return None

    def _run_cases(self, files: Files, cases: Sequence[CallTest]) -> tuple[list[str], bool]:
        """A line for each case that failed, and whether the run was stopped."""
        code = {name: text for name, text in files.items() if not is_test(name)}
        faults: list[str | None] = []
        try:
            with self._caller.job("calls", code, self._task.packages):
                for case in cases:
                    faults.append(self._fault(case))
        except Stopped as reason:
            # A run that misbehaves after its last answer still fails one case.
            faults = faults[: len(cases) - 1]
            faults += [f"The run {reason}."] * (len(cases) - len(faults))
            return [fault for fault in faults if fault], True
        return [fault for fault in faults if fault], False

    def _fault(self, case: CallTest) -> str | None:
        self._reset_registry()
        about = f" ({case.about})" if case.about else ""
        answer = self._call(case.function.module, case.function.name, case.args, {})
        if not case.accepts(answer):
            if "value" in answer:
                actual = f"returned {_shown(answer['value'])}"
            else:
                actual = f"raised {_error_names(answer)[0]}: {_shown(answer.get('message'))}"
            return f"{case.call} {actual}; a correct one {case.expectation}{about}"
        reports = sorted(self._registry.reports) if self._registry else []
        if tuple(reports) != case.reports:
            made = f"made the reports {_shown(reports)}"
            return f"{case.call} {made}; a correct one makes {_shown(list(case.reports))}{about}"
        return None

    def _reset_registry(self) -> None:
        if self._registry:
            self._registry.reset()

    def _call(self, module: str, function: str, args: Any, kwargs: dict[str, Any]) -> Message:
        self._caller.send({"module": module, "function": function, "args": args, "kwargs": kwargs})
        return self._caller.receive(self._serve_library)

    def _serve_library(self, request: Message) -> object:
        if self._registry is None:
            raise Stopped("wrote to the grader's pipe")
        if "describe" in request:
            return self._registry.describe(str(request["describe"]))
        return self._registry.invoke(*_invocation(request))

    def _run_tests(
        self, files: Files, remote: Sequence[str], respond: Responder, explain: bool = False
    ) -> list[str]:
        """What is wrong with a run of the agent's tests. Unless `explain`, only the first fault."""
        tests = [name for name in files if is_test(name)]
        if not tests:
            return [f"There is no {self._task.test_file}."]
        self._reset_registry()
        local = {name: text for name, text in files.items() if name[:-3] not in remote}
        functions = self._task.functions
        public = {m: [f.name for f in functions if f.module == m] for m in self._task.modules}
        try:
            with self._tester.job(
                "tests", local, remote, tests=tests, explain=explain, public=public
            ):
                result = self._tester.receive(respond)
        except Stopped as reason:
            return [f"The run {reason}."]
        match result:
            case {"failures": [], "passed": int(passed)}:
                return [] if passed > 0 else ["No test ran."]
            case {"failures": list(failures)} if failures:
                return [valid_unicode(clip(str(failure), 600)) for failure in failures[:5]]
        return ["The run wrote to the grader's pipe."]

    def _try_tests(self, files: Files) -> tuple[bool, int, list[str]]:
        """Whether the tests pass on the reference, how many bugs they catch, and what is amiss.

        Only the tests can say that they failed. So a failure counts only if the bug changed an
        answer that they asked for, and they cannot tell from its turn which run is which.
        """
        correct, bugs = self._project.reference(), self._project.planted_bugs()
        order = [("", correct), ("", correct), *bugs.items()]
        random.Random(f"{self._task.id.seed('order')} {files!a}").shuffle(order)
        truth: dict[str, Message] = {}
        failed_runs = {}
        for bug, implementation in order:
            answers: dict[str, Message] = {}
            failures = self._test_failures(implementation, files, answers)
            if implementation is correct:
                if failures:
                    return False, 0, [f"On the reference solution: {failures[0]}"]
                truth |= answers
            elif failures:
                failed_runs[bug] = answers
        caught = [
            bug
            for bug, answers in failed_runs.items()
            if any(truth.get(call, answer) != answer for call, answer in answers.items())
        ]
        return True, len(caught), [f"Missed: {bug}" for bug in bugs if bug not in caught]

    def _test_failures(
        self, implementation: Files, files: Files, answers: dict[str, Message]
    ) -> list[str]:
        """Run the tests with their calls relayed to `implementation`, and note its answers."""
        required = [(function.module, function.name) for function in self._task.functions]

        await_loading = cache(lambda: self._caller.receive(self._serve_library))

        def relay(request: Message) -> object:
            module = request.get("module")
            if module not in self._task.modules:
                return self._serve_library(request)
            if "describe" in request:
                return "function" if (module, request["describe"]) in required else None
            name, args, kwargs = _invocation(request)
            if (module, name) not in required:
                raise Stopped("wrote to the grader's pipe")
            await_loading()
            answer = self._call(module, name, args, kwargs)
            if "value" not in answer:
                known = [error for error in _error_names(answer) if hasattr(builtins, error)]
                answer = {"raised": (known or ["TypeError"])[0], "message": "refused"}
            answers[ascii(request)] = answer
            return answer

        packages, modules = self._task.packages, self._task.modules
        try:
            with self._caller.job("calls", implementation, packages, load_first=modules):
                failures = self._run_tests(files, packages + modules, relay)
                await_loading()
                return failures
        except Stopped as reason:
            return [f"The run {reason}."]


def _invocation(request: Message) -> tuple[str, list[Any], dict[str, Any]]:
    match request:
        case {"invoke": str(name), "args": list(args), "kwargs": dict(kwargs)}:
            return name, args, kwargs
    raise Stopped("wrote to the grader's pipe")


def _error_names(answer: Message) -> list[str]:
    match answer:
        case {"raised": [_, *_] as names}:
            return [valid_unicode(str(name)[:80]) for name in names[:20]]
    return ["nothing"]


def _shown(value: object) -> str:
    return clip(repr(value), 400)
