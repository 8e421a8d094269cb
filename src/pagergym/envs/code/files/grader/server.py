"""Forks a fresh process for each of the grader's jobs, so that imports are paid for once.

This process never reads a job. Nothing that one job sees or leaves can reach the next.
"""

import ast
import contextlib
import ctypes
import gc
import importlib
import os
import random
import resource
import shutil
import sys
import time
from pathlib import Path

from . import channel, lockdown, survey

MEGABYTE = 2**20
PR_SET_DUMPABLE = 4
SCRATCH = ("/work", "/tmp")
IDLE_PLUGINS = "cacheprovider doctest faulthandler junitxml legacypath logging pastebin stepwise "
IDLE_PLUGINS += "threadexception unraisableexception warnings"
USUAL_IMPORTS = "collections.abc copy dataclasses datetime ipaddress math typing"

lock_down = lockdown.prepare()


def next_job():
    """Return a job in each child, and never in the server."""
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0)
    channel.silence_errors()
    gc.freeze()  # or each child's collector would copy every page
    while child := os.fork():
        # Drawn after the fork, so that the child cannot announce its own end and live on.
        token = os.urandom(8).hex()
        channel.send(ready=token)
        _, status = os.waitpid(child, 0)
        wipe()
        channel.send(ended=token, code=os.waitstatus_to_exitcode(status))
    while (job := channel.receive()) == "ping":
        channel.send(alive=True)
    for name, text in job["files"].items():
        Path(name).write_text(text, encoding="utf-8")
    return job


def wipe():
    for folder in SCRATCH:
        for entry in Path(folder).iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def confine(job):
    limits = {
        resource.RLIMIT_AS: job["memory_mb"] * MEGABYTE,
        resource.RLIMIT_CPU: job["cpu_seconds"],
        resource.RLIMIT_NOFILE: 64,
    }
    for kind, value in limits.items():
        resource.setrlimit(kind, (value, value))
    for name in job["remote"]:
        channel.install_remote(name)
    sys.path.append("/work")
    random.seed(0)
    time.sleep = lambda seconds: None  # so that a retry may back off, as it would in production
    lock_down()


def describe(error):
    message = ""
    with contextlib.suppress(BaseException):
        message = str(error)[:400]
    return {"raised": [kind.__name__ for kind in type(error).__mro__], "message": message}


def answer_calls(load_first):
    if load_first:
        channel.send(loaded=[importlib.import_module(name).__name__ for name in load_first])
    while request := channel.receive():
        try:
            function = getattr(importlib.import_module(request["module"]), request["function"])
            value = function(*request["args"], **request["kwargs"])
        except BaseException as error:
            channel.send(**describe(error))
            continue
        try:
            channel.send(value=value)
        except (TypeError, ValueError, RecursionError) as error:
            channel.send(raised=["NotPlainData"], message=str(error)[:400])


def work_until_tests():
    """Return only in a child whose job is to run tests."""
    job = next_job()
    if job["kind"] == "survey":
        channel.send(**survey.run(job))
        os._exit(0)
    confine(job)
    if job["kind"] == "tests":
        return job
    answer_calls(job.get("load_first"))
    os._exit(0)


def private_uses(tests, public):
    """The solution's names that the tests use, and that another solution need not have."""
    for test in tests:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, OSError):
            nodes = list(ast.walk(ast.parse(Path(test).read_bytes())))
            aliases = {n.asname or n.name: n.name for n in nodes if isinstance(n, ast.alias)}
            for node in nodes:
                match node:
                    case ast.Attribute(value=ast.Name(id=alias), attr=name):
                        module, names = aliases.get(alias), [name]
                    case ast.ImportFrom(module=module):
                        names = [alias.name for alias in node.names]
                    case _:
                        continue
                if module in public:
                    has = getattr(sys.modules.get(module), "__dict__", {}).keys() - public[module]
                    yield from (f"{module}.{n}" for n in names if n in has and n[:2] != "__")


class TestRunner:
    """A pytest plugin that forks once pytest has started, and before it collects."""

    def __init__(self):
        self.passed = 0
        self.failures = {}
        self.most_failures = 1
        self.last_error = None
        self.job = {}

    def pytest_collection(self, session):
        self.warm_up(session)
        self.job = job = work_until_tests()
        self.most_failures = 5 if job["explain"] else 1
        session.config.args[:] = job["tests"]
        if not job["explain"]:  # rewriting asserts only improves their messages
            sys.meta_path.remove(session.config.pluginmanager.rewrite_hook)

    def warm_up(self, session):
        """What pytest sets up at its first test is then inherited by every fork."""
        Path("_warm_up.py").write_text("def test(): assert True")
        for item in session.perform_collect(["_warm_up.py"]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        self.passed = 0
        wipe()

    def pytest_collectreport(self, report):
        if report.failed:
            self.fail(report.nodeid, str(report.longrepr)[-400:])

    def pytest_runtest_makereport(self, call):
        self.last_error = call.excinfo and call.excinfo.exconly()[:400]

    def pytest_runtest_logreport(self, report):
        self.passed += report.passed and report.when == "call"
        if report.failed:
            self.fail(report.nodeid, self.last_error or str(report.longrepr)[-400:])

    def pytest_sessionfinish(self):
        failures = [f"{name}: {reason}" for name, reason in self.failures.items()]
        job = self.job
        used = set(private_uses(job["tests"], job["public"]) if job["explain"] else ())
        if names := ", ".join(sorted(used))[:300]:
            failures.append(f"They use {names}. Use only the starter files' public functions.")
        channel.send(passed=self.passed, failures=failures)
        os._exit(0)

    def fail(self, name, reason):
        self.failures.setdefault(name[:200], reason)
        if len(self.failures) >= self.most_failures:
            self.pytest_sessionfinish()


def main():
    for name in USUAL_IMPORTS.split():
        importlib.import_module(name)
    if "--pytest" not in sys.argv:
        work_until_tests()
        return
    import pytest

    # Nobody reads a traceback, and writing one costs as much as running ten tests.
    pytest.Function.repr_failure = lambda item, excinfo, style=None: excinfo.exconly()
    options = ["-q", "-s", "--tb=native", "--import-mode=importlib", "--noconftest"]
    options += ["-c", os.devnull, "--rootdir=/work"]
    options += [f"-pno:{plugin}" for plugin in IDLE_PLUGINS.split()]
    pytest.main(options, plugins=[TestRunner()])


main()
