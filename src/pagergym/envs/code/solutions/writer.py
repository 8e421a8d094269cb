"""Write the files of a task: the starter, the reference solution, its tests and planted bugs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pagergym.envs.code.family import Spec
from pagergym.envs.code.solutions.folding import fold, imports_for, source_of
from pagergym.envs.code.suite import CallTest, Suite
from pagergym.envs.code.task import CodeTask
from pagergym.envs.code.templates import render

Files = dict[str, str]

PLANTED_BUGS = 4


def starter(task: CodeTask) -> Files:
    """The files that the agent begins with."""
    files = {
        f"{module}.py": module_text(
            task,
            [
                f"{function.header}\n    raise NotImplementedError"
                for function in task.functions
                if function.module == module
            ],
        )
        for module in task.modules
    }
    return files | test_starter(task)


def test_starter(task: CodeTask) -> Files:
    """The beginning of the agent's test file, if the task asks for one."""
    imports = "".join(f"import {module}\n" for module in task.modules)
    return {task.test_file: imports} if task.needs_tests else {}


def reference(task: CodeTask, spec: Spec | None = None, *, keeps_retired: bool = False) -> Files:
    """The solution, or with another `spec`, what someone who misread the brief would write."""
    body = fold(task.family.solve, spec or task.spec)
    return _around(task, body, [], keeps_retired=keeps_retired)


def alternative(task: CodeTask) -> Files:
    """A solution of another shape: a general engine in a module of its own, and a thin front."""
    engine = source_of(task.family.solve).replace("spec: Spec", "spec: SimpleNamespace", 1)
    rules = ", ".join(f"{name}={value!r}" for name, value in vars(task.spec).items())
    arguments = ", ".join([*task.inputs, f"{task.setting}={task.setting}"])
    body = f"    return engine.{task.main.name}(engine.RULES, {arguments})"
    parts = [f"RULES = SimpleNamespace({rules})", engine.strip()]
    return _around(task, body, ["import engine"]) | {
        "engine.py": module_text(task, parts, ["from types import SimpleNamespace"])
    }


def planted_bugs(task: CodeTask, suite: Suite) -> dict[str, Files]:
    """Faulty solutions. Tests that use only the brief and the documented services catch each."""
    if not task.needs_tests:
        return {}
    silent = reference(task)
    silent[task.main_file] = re.sub(r"raise ValueError\(.*", "return None", silent[task.main_file])
    bugs = {"it raises no ValueError": silent}
    if task.tier == "hard":
        bugs["it lists retired services"] = reference(task, keeps_retired=True)
    misreadings = [spec for spec, _ in suite.catchable]
    task.id.rng("planted bugs").shuffle(misreadings)
    for spec in misreadings[: PLANTED_BUGS - len(bugs)]:
        ((rule, reading),) = vars(spec).items() - vars(task.spec).items()
        bugs[f"it follows {task.family.rules[rule].sentences[reading]!r}"] = reference(task, spec)
    return bugs


def planted_bug_count(task: CodeTask, suite: Suite) -> int:
    """As many as `planted_bugs` has, without the cost of writing them."""
    own = 1 + (task.tier == "hard")
    return min(PLANTED_BUGS, own + len(suite.catchable)) if task.needs_tests else 0


def tests_for(task: CodeTask, cases: Sequence[CallTest]) -> Files:
    """A pytest file that makes these calls, if the task asks for tests."""
    if not task.needs_tests:
        return {}
    tests = []
    for number, case in enumerate(cases, 1):
        call = f"{case.function.module}.{case.call}"
        if case.raises:
            check = f"with pytest.raises({case.raises}):\n        {call}"
        else:
            operator = "is" if case.value is None else "=="
            check = f"assert {call} {operator} {case.value!r}"
        tests.append(f"def test_{case.function.name}_{number}() -> None:\n    {check}")
    modules = ["pytest"] if any(case.raises for case in cases) else []
    modules += sorted({case.function.module for case in cases})
    return {task.test_file: module_text(task, tests, [f"import {name}" for name in modules])}


def module_text(task: CodeTask, parts: Sequence[str], imports: Iterable[str] = ()) -> str:
    """A module of these parts, with the imports that they need."""
    code = "\n\n\n".join(parts)
    head = "\n".join([*imports_for(task.family.solve, code), *imports])
    return f"{head}\n\n\n{code}\n".lstrip()


def _around(task: CodeTask, body: str, imports: list[str], keeps_retired: bool = False) -> Files:
    """All of a solution's modules, given the body of the family's own function."""
    parts = [f"{task.main.header}\n{body}"]
    if task.library and task.tier == "medium":
        on_missing = (
            f"{task.setting} = {task.fallback}" if task.fallback else "raise LookupError(service)"
        )
        lookup = f"    {task.setting} = _setting_for(service)\n    if {task.setting} is None:"
        function = f"{task.main.header}\n{lookup}\n        {on_missing}\n{body}"
        parts = [_lookup(task, "_setting_for"), function]
        imports = [*imports, f"import {task.library.package}"]
    files = {task.main_file: module_text(task, parts, imports)}
    if task.tier == "hard":
        files |= {"inventory.py": _inventory(task, keeps_retired), "fleet.py": _fleet(task)}
    return files


def _lookup(task: CodeTask, function: str) -> str:
    library = task.library
    assert library
    field = f"record.{library.names['field']}"
    return render(
        "lookup_raising.py" if library.raises_on_missing else "lookup_optional.py",
        **library.names,
        function=function,
        figure=f"int({field})" if library.figure_is_text else field,
    ).strip()


def _inventory(task: CodeTask, keeps_retired: bool) -> str:
    library = task.library
    assert library
    names = library.names
    condition = f" if {'not ' if library.flag_when_retired else ''}entry.{names['entry_flag']}"
    return render(
        "inventory.py",
        **names,
        setting_for=_lookup(task, task.setting_for.name),
        following="len(pages) + 1" if library.numbered_pages else f"pages[-1].{names['page_link']}",
        unless_retired="" if keeps_retired else condition,
        result="sorted(active)" if task.sorts_services else "active",
    )


def _fleet(task: CodeTask) -> str:
    assert task.library
    function = render(
        "fleet.py",
        **task.library.names,
        header=task.for_team.header,
        returns=task.for_team.returns,
        on_missing=f"setting = {task.fallback}" if task.fallback else "continue",
        module=task.main.module,
        function=task.main.name,
        inputs=", ".join(task.inputs),
    )
    modules = sorted(["inventory", task.library.package, task.main.module])
    return module_text(task, [function.strip()], [f"import {module}" for module in modules])
