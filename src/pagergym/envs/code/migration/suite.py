"""An expert task's tests: of the package, and of the modules that call it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from pagergym.envs.code.family import Arguments, Spec
from pagergym.envs.code.library.definition import Pool
from pagergym.envs.code.migration.records import Service, Team
from pagergym.envs.code.migration.task import PLAIN_QUOTA, MigrationTask
from pagergym.envs.code.suite import CallTest, Suite
from pagergym.envs.code.task import Function

_CALLS_PER_TEAM = 2


class MigrationSuite(Suite):
    """Expected values come from the records, and not from the reference solution."""

    _task: MigrationTask

    def _fleet(self, pool: Pool, purpose: str, *, telling: bool) -> list[CallTest]:
        services, teams = self._task.records.of_pool(pool)
        tests = [self._setting(service) for service in services if service.health != "down"]
        for team in filter(_answers, teams):
            names = self._task.records.members(self._task.truth, team)
            tests.append(CallTest(self._task.services_of, (team.name,), names, about=team.about))
            if not self._stops(team):
                tests += self._team_calls(team, names, pool, purpose)
        if pool == "hidden":
            tests.append(CallTest(self._task.services_of, ("nobody",), [], about="an unknown team"))
            tests += [*self._callers(services, teams), *self._errors(services, teams)]
        names = [s.name for s in services if s.health != "down"]
        return tests + [self._quota(name) for name in (names if pool == "hidden" else names[:1])]

    def _quota(self, name: str) -> CallTest:
        task = self._task
        quota = task.granted.get(name, PLAIN_QUOTA)
        about = f"base {quota.base}, grants {[tuple(grant) for grant in quota.grants]}"
        return CallTest(task.quota_of, (name,), task.quotas.formula.answer(quota), about=about)

    def _figure(self, name: str) -> int | None:
        found = self._task.records.look_up(self._task.truth, name)
        return found[0] if found else None

    def _setting(self, service: Service) -> CallTest:
        task, figure = self._task, self._figure(service.name)
        raises = "KeyError" if figure is None and task.missing_raises else None
        return CallTest(task.setting_for, (service.name,), figure, raises, about=service.about)

    def _team_calls(self, team: Team, names: list[str], pool: Pool, purpose: str) -> list[CallTest]:
        """Off the visible pool, the first call tells the old rule from the new."""
        task = self._task
        figures = {name: self._figure(name) for name in names}
        settings = {n: setting for n, f in figures.items() if (setting := f or task.fallback)}
        reports = tuple(
            (name, task.names["code"])
            for name, figure in figures.items()
            if figure is None
            and not (
                task.truth.reports_once and (True, True) in task.records.services[name].tickets
            )
        )

        def results(spec: Spec, inputs: Arguments) -> object:
            return {name: task.family.solve(spec, *inputs, s) for name, s in settings.items()}

        def calls(candidates: Iterator[Arguments]) -> Iterator[CallTest]:
            for inputs in candidates:
                try:
                    value, before = results(task.team_spec, inputs), results(task.old_spec, inputs)
                except ValueError:
                    continue
                about = team.about + (", and the changed rule" if value != before else "")
                yield CallTest(task.for_team, (*inputs, team.name), value, None, reports, 0, about)

        rng = task.id.rng(f"team {team.name} {purpose}")
        other = task.old_spec if task.changes_everywhere else task.team_spec
        telling = (
            inputs
            for setting in sorted(set(settings.values()) if pool != "sampled" else ())
            for inputs in task.telling_inputs(rng, other, setting)
        )
        ordinary = (test.args[:-1] for test in self._draws(pool, purpose))
        found = [*islice(calls(telling), 1), *islice(calls(ordinary), _CALLS_PER_TEAM)]
        return found[:_CALLS_PER_TEAM]

    def _stops(self, team: Team) -> bool:
        """Whether a call for the whole team meets a request that stays busy."""
        records = self._task.records
        services = [records.services[name] for name in records.members(self._task.truth, team)]
        stuck = (s.health == "down" or s.lost_report == "always" for s in services)
        return any(stuck) or not _answers(team)

    def _errors(self, services: list[Service], teams: list[Team]) -> Iterator[CallTest]:
        """An outage or a bad input must reach the caller from every function that can meet it."""
        task, outage = self._task, self._task.names["outage"]
        for service in (service for service in services if service.health == "down"):
            for function in (task.setting_for, task.quota_of):
                yield CallTest(function, (service.name,), raises=outage, about="it stays busy")
        inputs = next(self._draws("hidden", "outages")).args[:-1]
        for team in filter(self._stops, teams):
            yield CallTest(task.for_team, (*inputs, team.name), raises=outage, about=team.about)
        (plain,) = task.records.of_pool("sampled")[1]
        for inputs, *_ in task.family.refusals.values():
            yield CallTest(task.for_team, (*inputs, plain.name), raises="ValueError")

    def _callers(self, services: list[Service], teams: list[Team]) -> Iterator[CallTest]:
        task = self._task

        def test(caller: str, function: str, name: str, value: object, about: str) -> CallTest:
            called = Function(task.names[caller], function, {}, "")
            return CallTest(called, (name,), value, about=f"a caller, with {about}")

        for service in services:
            name, found = service.name, task.records.look_up(task.truth, service.name)
            if service.health == "down":
                yield test("status", "tile", name, f"{name}: try later", service.about)
            elif service.health == "flaky" or service.moved_to or service.revisions is None:
                yield test("status", "tile", name, f"{name}: {self._figure(name)}", service.about)
                if task.reads_owner:
                    route = f"oncall-{found[1] if found else 'platform'}"
                    yield test("paging", "route", name, route, service.about)
        for team in teams:
            names = task.records.members(task.truth, team, everything=task.counts_retired)
            count = len(names) if _answers(team) else -1
            yield test("rollcall", "headcount", team.name, count, team.about)


def _answers(team: Team) -> bool:
    return all(page.health != "down" for page in team.pages)
