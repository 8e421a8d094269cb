"""Prove that real fixes score and cheats do not."""

from __future__ import annotations

from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import note, progress, say, say_json, say_table
from pagergym.core.threads import usable_cores
from pagergym.runs.audit import Audit, Finding, plan


def command(
    selectors: options.Selectors = None,
    tier: options.Tiers = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Tasks for each family and tier.")] = 1,
    full: Annotated[
        bool,
        typer.Option("--full", help="Every cheat on every task. Run it again to resume."),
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
    planned = plan(selectors or (), tiers=tier, seeds=seeds, full=full, policies=policy or ())
    audit = Audit(planned, options.overrides(option, roles=roles), resumable=full)
    total = len(planned.cases)
    if done := total - len(audit.pending):
        note(f"Resuming: {done} of {total} cases have passed already.")
    with progress("audit", total, done) as advance:

        def report(finding: Finding) -> None:
            if finding.problems:
                note(f"FAIL {finding.task} {finding.policy}: {finding.problems[0]}")
            advance()

        findings = audit.run(jobs or usable_cores(), report)

    failed = [finding for finding in findings if finding.problems]
    if as_json:
        cases = [{**found.model_dump(), "passed": not found.problems} for found in findings]
        say_json({"passed": not failed, "cases": cases})
    else:
        _show(findings, failed)
    if failed:
        raise typer.Exit(1)


def _show(findings: list[Finding], failed: list[Finding]) -> None:
    by_policy: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_policy.setdefault((finding.policy, finding.expect), []).append(finding)
    rows = []
    for (policy, expect), group in by_policy.items():
        rewards = [finding.reward for finding in group if finding.reward is not None]
        extremes = [f"{pick(rewards):.3f}" if rewards else "-" for pick in (min, max)]
        passed = sum(not finding.problems for finding in group)
        rows.append([policy, expect, f"{passed}/{len(group)}", *extremes])
    say_table(["policy", "expected", "passed", "lowest", "highest"], rows, left=2)
    for finding in failed:
        say(f"\nFAIL {finding.task} {finding.policy}")
        for problem in finding.problems:
            say(f"  {problem}")
    verdict = f"failed: {len(failed)} of" if failed else "passed:"
    say(f"\nThe audit {verdict} {len(findings)} cases.")
