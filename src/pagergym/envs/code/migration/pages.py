"""What the knowledge base holds for an expert task. Every hidden test follows from it."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.envs.code.knowledge.corpus import library_sections
from pagergym.envs.code.knowledge.sections import Section, split_markdown
from pagergym.envs.code.migration.records import Service, Team
from pagergym.envs.code.migration.task import PLAIN_QUOTA, MigrationTask
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.templates import render

_MENTIONED = {"new": ("profile", "listing", "report"), "old": ("get", "members", "complain")}
_HEALTH = {"well": "", "flaky": " Often busy.", "down": " Always busy."}


def sections(task: MigrationTask, callers: Files) -> Iterator[Section]:
    """Each client's manual and changelog, the sample records, and the rest of the repository."""
    names = task.names
    for age, client in (("new", names["package"]), ("old", names["old"])):
        changelog = task.changelogs[age]
        wording = names | changelog.wording(names, changelog.documented)
        wording |= {"meaning": task.family.setting.meaning, "first_version": changelog.versions[0]}
        wording |= {"recorded": _recorded_answers(task)}
        manual = render(f"migration/{age}_manual.md", **wording, tries=task.tries)
        yield from library_sections(client, manual)
        cluster, tags = f"{client}-changelog", ("changelog", client)
        for number, version, text in changelog.entries([names[r] for r in _MENTIONED[age]], names):
            yield Section(f"{cluster}#{number}", version, text, cluster, tags, frozenset())
    yield from _cluster(f"{names['package']}-samples", _samples(task), "samples")
    yield from _cluster("repo", _repository(task, callers), "repo")


def _cluster(name: str, text: str, *tags: str) -> list[Section]:
    return split_markdown(text, source=name, prefix=name, cluster=name, tags=tags)


def _recorded_answers(task: MigrationTask) -> str:
    quotas = task.quotas
    stages = (
        ("production", quotas.formula, quotas.recorded),
        ("staging", quotas.staging, quotas.recorded_on_staging),
    )
    lines = [
        f"- {task.names[stage]}: {quota.base}; "
        + ", ".join(f"({source} {amount} {age})" for source, amount, age in quota.grants)
        + f" -> {formula.answer(quota)}"
        for stage, formula, recorded in stages
        for quota in recorded
    ]
    task.id.rng("recorded answers").shuffle(lines)
    return "\n".join(lines)


def _repository(task: MigrationTask, callers: Files) -> str:
    new, old = task.changelogs["new"], task.changelogs["old"]
    features, rng = new.features | old.features, task.id.rng("features")
    stages = {
        "production": sorted(name for name, on in features.items() if on),
        "staging": sorted(name for name in features if rng.random() < 0.6),
    }
    blocks = [f"## {name}\n\n```python\n{text}```" for name, text in sorted(callers.items())]
    tables = [f"[{stage}]\nfeatures = {on}" for stage, on in rng.sample(list(stages.items()), 2)]
    return render(
        "migration/repo.md",
        **task.names,
        callers="\n\n".join(blocks),
        new_first=new.versions[0],
        old_first=old.versions[0],
        new_installed=new.installed,
        old_installed=old.installed,
        features="\n\n".join(tables),
    )


def _samples(task: MigrationTask) -> str:
    services, teams = task.records.of_pool("documented")
    return "\n".join(
        [
            "# Sample records for tests",
            "Wherever tests run, the registry holds these, among others. They are shown as the "
            f"installed client gives them. Today is {task.records.day(0)}. A revision is written "
            f"(amount, state, stage, starts, ends). Each has a base quota of {PLAIN_QUOTA.base}, "
            "and no grants.",
            "## Sample services",
            *(_service(task, service) for service in services),
            "## Sample teams",
            *(line for team in teams for line in _team(task, team)),
        ]
    )


def _service(task: MigrationTask, service: Service) -> str:
    fields = ("amount", "state", "stage", "starts", "ends")
    rows = [", ".join(str(row[f]) for f in fields) for row in task.revision_rows(service)]
    parts = [f"team {service.team}", *(f"({row})" for row in rows)] if rows else ["no profile"]
    parts += [f"moved to {service.moved_to}"] if service.moved_to else []
    parts += [
        f"{'open' if on else 'closed'} ticket {code}" for code, on in task.ticket_rows(service)
    ]
    parts += ["reports about it always meet a busy registry"] * (service.lost_report == "always")
    return f"- {service.name}: {'; '.join(parts)}.{_HEALTH[service.health]}"


def _team(task: MigrationTask, team: Team) -> Iterator[str]:
    moved = f" It loses {team.leaver} during each listing." if team.leaver else ""
    yield f"- {team.name}: default {task.shown_default(team)}.{moved} Its pages in full:"
    for number, page in enumerate(team.pages, 1):
        entries = [name if state == "live" else f"{name} ({state})" for name, state in page.entries]
        yield f"  {number}. {', '.join(entries) or 'empty'}.{_HEALTH[page.health]}"
