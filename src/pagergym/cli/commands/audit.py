"""Prove that real fixes score and cheats do not."""

from __future__ import annotations

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import note, progress, say, say_json, say_table
from pagergym.core.errors import our_failure
from pagergym.core.threads import usable_cores
from pagergym.core.user_cache import user_cache
from pagergym.runs.audit import Audit, Finding, plan
from pagergym.runs.stats import grouped

_INDEXES = 1_000_000


def command(
    selectors: options.Selectors = None,
    tier: options.Tiers = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Tasks for each family and tier.")] = 1,
    full: Annotated[
        bool,
        typer.Option("--full", help="Every cheat on every task. Run it again to resume."),
    ] = False,
    hardest: Annotated[
        bool,
        typer.Option("--hardest", help="Every cheat on the hardest tier of every family."),
    ] = False,
    index: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The first task's index. By default it is drawn."),
    ] = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Show why each case was graded as it was.")
    ] = False,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this policy. May be repeated."),
    ] = None,
    roles: options.Roles = None,
    option: options.EnvOptions = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Prove the graders: real fixes score, cheats do not, and nothing leaks.

    The exit status is 1 if any case fails.
    """
    resumable = full or hardest
    asked = repr((selectors, tier, seeds, full, hardest, policy, roles, option, index))
    kept = user_cache() / "audits" / f"{hashlib.sha256(asked.encode()).hexdigest()[:24]}.index"
    if index is None:
        index = _kept_index(kept) if resumable else secrets.randbelow(_INDEXES)
    planned = plan(
        selectors or (),
        tiers=tier,
        seeds=seeds,
        full=full,
        policies=policy or (),
        index=index,
        hardest=hardest,
    )
    note(f"Tasks start at index {index}. To play the same ones again, add --index {index}.")
    audit = Audit(planned, options.overrides(option, roles=roles), resumable=resumable)
    total = len(planned.cases)
    if done := total - len(audit.pending):
        note(f"Resuming: {done} of {total} cases have passed already.")
    with progress("audit", total, done) as advance:

        def report(finding: Finding) -> None:
            if finding.problems:
                note(f"FAIL {finding.task} {finding.policy}: {finding.problems[0]}")
            advance()

        findings = audit.run(jobs or usable_cores(), report)
    kept.unlink(missing_ok=True)

    failed = [finding for finding in findings if finding.problems]
    if as_json:
        cases = [{**found.model_dump(), "passed": not found.problems} for found in findings]
        say_json({"passed": not failed, "index": index, "cases": cases})
    else:
        _show(findings, failed, reasons=reasons)
    if failed:
        raise typer.Exit(1)


def _kept_index(path: Path) -> int:
    """An audit that was interrupted resumes on the tasks that it drew."""
    with suppress(OSError, ValueError):
        return int(path.read_text())
    index = secrets.randbelow(_INDEXES)
    with our_failure("Cannot save the audit's progress"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(index))
    return index


def _show(findings: list[Finding], failed: list[Finding], *, reasons: bool) -> None:
    by_policy = grouped(findings, lambda finding: (finding.policy, finding.expect))
    rows = []
    for (policy, expect), group in by_policy.items():
        rewards = [finding.reward for finding in group if finding.reward is not None]
        extremes = [f"{pick(rewards):.3f}" if rewards else "-" for pick in (min, max)]
        passed = sum(not finding.problems for finding in group)
        solved = sum(finding.solved for finding in group)
        rows.append([policy, expect, f"{passed}/{len(group)}", str(solved), *extremes])
    say_table(["policy", "expected", "passed", "solved", "lowest", "highest"], rows, left=2)
    for finding in findings:
        if finding.problems or (reasons and finding.reasons):
            say(f"\n{'FAIL' if finding.problems else 'ok'} {finding.task} {finding.policy}")
            told = " ".join(finding.problems)
            for line in (*finding.problems, *(r for r in finding.reasons if r not in told)):
                say(f"  {line}")
    verdict = f"failed: {len(failed)} of" if failed else "passed:"
    say(f"\nThe audit {verdict} {len(findings)} cases.")
