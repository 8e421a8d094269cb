"""Put a task into words. Every hidden test follows from them and the library's manual."""

from __future__ import annotations

from pagergym.envs.code.family import CodeFamily, Spec
from pagergym.envs.code.solutions.writer import Files, starter
from pagergym.envs.code.suite import Suite
from pagergym.envs.code.task import CodeTask


def write_brief(task: CodeTask, suite: Suite) -> str:
    """What to write, with examples and the starter files."""
    family = task.family
    parts = [
        f"# Write `{task.main.name}` in `{task.main_file}`",
        f"{family.goal} `{task.setting}` is always at least 1.",
        numbered_rules(family, task.spec),
    ]
    if task.needs_tests:
        parts += [f"Raise `ValueError` if:\n{refusals(family)}", *_library(task), *_tests(task)]
    else:
        parts.append("All the inputs are valid.")
    return "\n\n".join(
        [*parts, "## Examples", examples(suite), "## Starter files", listing(starter(task))]
    )


def numbered_rules(family: CodeFamily, spec: Spec) -> str:
    """The family's rules, as `spec` reads them."""
    rules = [rule.sentences[getattr(spec, name)] for name, rule in family.rules.items()]
    return "\n".join(f"{number}. {rule}" for number, rule in enumerate(rules, 1))


def refusals(family: CodeFamily) -> str:
    """The conditions for `ValueError`, as a list."""
    return "\n".join(f"- {condition}" for condition in family.refusals)


def examples(suite: Suite) -> str:
    """The visible tests that a brief shows, as a list."""
    return "\n".join(f"- `{case.call}` {case.expectation}" for case in suite.examples)


def listing(files: Files) -> str:
    """Files as Markdown: each name, then a fenced block."""
    return "\n\n".join(f"{name}\n```python\n{text.rstrip()}\n```" for name, text in files.items())


def _library(task: CodeTask) -> list[str]:
    assert task.library
    source = (
        f"a service's {task.family.setting.meaning}, as in force in production. The in-house "
        f"package `{task.library.package}` holds it, and only the knowledge base documents that."
    )
    if task.tier == "medium":
        missing = f"use {task.fallback}" if task.fallback else "raise `LookupError`"
        return [
            "## The setting",
            f"`{task.setting}` is not an argument: look it up for `service`. It is {source} If the "
            f"service has no record, {missing}.",
        ]
    order = "sorted by name" if task.sorts_services else "in the order that the package lists them"
    missing = f"use {task.fallback} as its setting" if task.fallback else "leave it out"
    return [
        "## Apply it to a team",
        f"`{task.setting}` is {source}",
        "- `inventory.setting_for` returns that setting as an `int`, or `None` if the service has "
        "no record.\n"
        f"- `inventory.services_of` returns the names of all a team's services that are not "
        f"retired, {order}.\n"
        f"- `fleet.{task.for_team.name}` returns, for each of those services, the result of "
        f"`{task.main.name}` with that service's setting. If a service has no record, report that "
        f"through the package, once in each call, and {missing}. Nothing else makes reports.",
    ]


def _tests(task: CodeTask) -> list[str]:
    faults = {
        "medium": "gets one numbered rule wrong, or does not raise `ValueError`",
        "hard": "returns or raises something other than this brief asks for",
    }
    return [
        "## Your tests",
        f"Write pytest tests in `{task.test_file}`. They must pass on your code and on another "
        "correct implementation, and fail on each of several faulty ones. A faulty one "
        f"{faults[task.tier]}. So test only what this brief states, which leaves out error "
        "messages. Call only the functions in the starter files, with plain data, and no more than "
        "1000 times in all. Do not mock the package: the knowledge base lists sample records that "
        "tests can use.",
    ]
