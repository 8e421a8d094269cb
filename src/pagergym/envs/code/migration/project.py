"""The files of an expert task: the package as it stands, its callers, and ways to migrate it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from pagergym.envs.code.brief import examples, listing, numbered_rules, refusals
from pagergym.envs.code.family import Spec
from pagergym.envs.code.knowledge.sections import Section
from pagergym.envs.code.migration import pages
from pagergym.envs.code.migration.quotas import Formula
from pagergym.envs.code.migration.server import RegistryServer
from pagergym.envs.code.migration.suite import MigrationSuite
from pagergym.envs.code.migration.task import MigrationTask
from pagergym.envs.code.project import Project
from pagergym.envs.code.solutions.folding import fold, fold_module
from pagergym.envs.code.solutions.writer import PLANTED_BUGS, Files, module_text, test_starter
from pagergym.envs.code.suite import Suite
from pagergym.envs.code.templates import render

_ADAPTER = "registry_adapter"
_RETURNS_NO_DIFFERENTLY = ("busy_report_may_land", "reports_once")


class MigrationProject(Project):
    """The reference solution keeps the package, and rebuilds the old client on the new one."""

    task: MigrationTask
    releases_once = True

    @cached_property
    def suite(self) -> Suite:
        return MigrationSuite(self.task)

    @cached_property
    def callers(self) -> Files:
        task, names = self.task, self.task.names
        record = f"{names['gateway']}.{names['fetch']}(service)"
        wording = names | {
            "rollcall_options": f", {names['option']}=True" if task.counts_retired else "",
            "route_to": f"{record}.{names['owner']}",
        }
        used = ["status", "rollcall", *(["paging"] if task.reads_owner else [])]
        return {f"{names[c]}.py": render(f"migration/callers/{c}.py", **wording) for c in used}

    def brief(self) -> str:
        task = self.task
        number = list(task.family.rules).index(task.changed_rule) + 1
        rule = task.family.rules[task.changed_rule]
        sentence = rule.sentences[getattr(task.team_spec, task.changed_rule)]
        scope = (
            "for everyone who uses it"
            if task.changes_everywhere
            else f"in the results of `{task.for_team.name}` alone"
        )
        return render(
            "migration/brief.md",
            **task.names,
            main=task.main.name,
            goal=task.family.goal,
            setting=task.setting,
            rules=numbered_rules(task.family, task.old_spec),
            refusals=refusals(task.family),
            change=f"Rule {number} is to become this, {scope}: {sentence}",
            test_file=task.test_file,
            examples=examples(self.suite),
            files=listing(self.starter()),
        ).strip()

    def sections(self) -> Sequence[Section]:
        return list(pages.sections(self.task, self.callers))

    def stubs(self) -> Files:
        return {self.task.names["package"]: render("migration/stub.py", **self.task.names)}

    def server(self) -> RegistryServer:
        return RegistryServer(self.task)

    def hidden_names(self) -> list[str]:
        return [service.name for service in self.task.records.of_pool("hidden")[0]]

    def behaviours(self) -> list[list[str | float]]:
        task = self.task
        order, rules = task.quotas.formula
        quota = [f"Grants apply {order}.", *(f"{name}: {rule}." for name, rule in rules.items())]
        installed = task.changelogs["old"].installed
        silent: list[list[str | float]] = [[line, "silent", "none", installed] for line in quota]
        return silent + [
            [
                changelog.wording(task.names, changelog.in_force)[name],
                "out of date" if changelog.documented[name] != reading else "right",
                ", ".join(f"#{e.number} in {e.version}" for e in changelog.evidence[name])
                or "none",
                changelog.installed,
            ]
            for changelog in task.changelogs.values()
            for name, reading in changelog.in_force.items()
        ]

    def starter(self) -> Files:
        task = self.task
        return self._package(task.names["old"], task.old_spec, task.old_spec) | test_starter(task)

    def reference(self) -> Files:
        return self.migrated(self.task.truth)

    def alternative(self) -> Files:
        """The adapter takes the old client's name, so that no import has to change."""
        task = self.task
        package = self._package(task.names["old"], task.spec, task.team_spec)
        return package | {f"{task.names['old']}.py": self._adapter(task.truth, 2 * task.tries)}

    def misread(self) -> Files:
        """What someone would write who trusted the manuals, and read no changelog."""
        return self.migrated(self.task.documented)

    def migrated(
        self, behaviours: Spec, tries: int | None = None, formula: Formula | None = None
    ) -> Files:
        """The package with its rule changed, on an adapter that assumes these behaviours."""
        task = self.task
        adapter = self._adapter(behaviours, tries or task.tries, formula)
        return self._package(_ADAPTER, task.spec, task.team_spec) | {f"{_ADAPTER}.py": adapter}

    def planted_bug_count(self) -> int:
        return PLANTED_BUGS

    def planted_bugs(self) -> dict[str, Files]:
        task, truth = self.task, vars(self.task.truth)
        unchanged = self.reference() | self._package(_ADAPTER, task.old_spec, task.old_spec)
        moot = [*_RETURNS_NO_DIFFERENTLY, *([] if task.truth.inherits else ["default_in_tenths"])]
        misread = task.id.rng("planted bugs").sample(
            [name for name in truth if name not in moot], PLANTED_BUGS - 1
        )
        return {"the rule is not changed": unchanged} | {
            f"it gets `{name}` wrong": self.migrated(Spec(**truth | {name: not truth[name]}))
            for name in misread
        }

    def _adapter(self, behaviours: Spec, tries: int, formula: Formula | None = None) -> str:
        names, (order, rules) = self.task.names, formula or self.task.quotas.formula
        table = {source: tuple(rule) for source, rule in rules.items()}
        quota = render("migration/quota.py", **names, order=repr(order), rules=repr(table))
        rest = fold_module(render("migration/adapter.py", **names, tries=tries), behaviours)
        return f"{rest}\n\n{quota}"

    def _package(self, client: str, spec: Spec, team_spec: Spec) -> Files:
        task, main = self.task, self.task.main
        gateway, home = task.setting_for.module, task.for_team.module
        parts: dict[str, list[str]] = {module: [] for module in task.modules}
        parts[main.module].append(f"{main.header}\n{fold(task.family.solve, spec)}")
        function = main.name if home == main.module else f"{main.module}.{main.name}"
        if team_spec != spec:
            function = f"_{main.name}_for_teams"
            header = main.header.replace(main.name, function, 1)
            parts[home].append(f"{header}\n{fold(task.family.solve, team_spec)}")
        wording = task.names | {
            "client": client,
            "setting_type": task.setting_for.returns,
            "header": task.for_team.header,
            "returns": task.for_team.returns,
            "at_gateway": "" if home == gateway else f"{gateway}.",
            "on_missing": f"setting = {task.fallback}" if task.fallback else "continue",
            "function": function,
            "inputs": ", ".join(task.inputs),
        }
        style = Spec(missing_raises=task.missing_raises)
        for module, template in ((gateway, "gateway"), (home, "team")):
            source = fold_module(render(f"migration/{template}.py", **wording), style)
            parts[module].append(source.strip())
        imports = {module: set[str]() for module in parts}
        imports[gateway] |= {client}
        imports[home] |= {client, gateway, *([main.module] if "." in function else [])} - {home}
        return {
            f"{module}.py": module_text(
                task, code, [f"import {n}" for n in sorted(imports[module])]
            )
            for module, code in parts.items()
        }
