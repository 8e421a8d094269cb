"""One task's requirements, drawn from its id. Nothing here needs a sandbox."""

from __future__ import annotations

import inspect
from dataclasses import dataclass

from pagergym.core.tasks import TaskId
from pagergym.envs.code.family import CodeFamily
from pagergym.envs.code.library.definition import Library

BUDGETS = {"easy": 4, "medium": 6, "hard": 10, "expert": 12}


@dataclass(frozen=True)
class Function:
    """One that the submission must define."""

    module: str
    name: str
    parameters: dict[str, str]
    returns: str

    @property
    def header(self) -> str:
        parameters = ", ".join(f"{name}: {kind}" for name, kind in self.parameters.items())
        return f"def {self.name}({parameters}) -> {self.returns}:"


class CodeTask:
    """On `easy`, the family's function. On `medium` it takes a service in place of its setting.

    On `hard` it takes the setting again, and two more modules apply it to a team's services.
    """

    def __init__(self, family: CodeFamily, task_id: TaskId) -> None:
        self.family = family
        self.id = task_id
        self.tier = task_id.tier
        rng = task_id.rng("assignment")
        self.spec = family.draw_spec(rng)
        self.library = Library(rng, family.setting) if self.tier in ("medium", "hard") else None
        self.fallback = rng.choice(family.setting.values) if rng.random() < 0.5 else None
        """The setting of a service that has no record."""
        self.sorts_services = rng.random() < 0.5

        _, *parameters, setting = inspect.signature(family.solve).parameters.values()
        self.setting = setting.name
        self.inputs = {parameter.name: str(parameter.annotation) for parameter in parameters}
        returns = str(family.solve.__annotations__["return"])
        last = {"service": "str"} if self.tier == "medium" else {self.setting: "int"}
        self.main = Function(family.module, family.solve.__name__, self.inputs | last, returns)
        self.setting_for = Function("inventory", "setting_for", {"service": "str"}, "int | None")
        self.services_of = Function("inventory", "services_of", {"team": "str"}, "list[str]")
        self.for_team = Function(
            "fleet",
            f"{self.main.name}_by_service",
            self.inputs | {"team": "str"},
            f"dict[str, {returns}]",
        )

    @property
    def functions(self) -> list[Function]:
        extra = [self.setting_for, self.services_of, self.for_team]
        return [self.main, *(extra if self.tier == "hard" else [])]

    @property
    def modules(self) -> list[str]:
        return list(dict.fromkeys(function.module for function in self.functions))

    @property
    def packages(self) -> list[str]:
        return [self.library.package] if self.library else []

    @property
    def needs_tests(self) -> bool:
        """Whether it asks for error handling and the agent's own tests."""
        return self.tier != "easy"

    @property
    def main_file(self) -> str:
        return f"{self.main.module}.py"

    @property
    def test_file(self) -> str:
        return f"test_{self.main.module}.py"
