"""Watch the reference responder work an outage, then score the baselines on every environment."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import Annotated

import typer

from pagergym.agents.factory import policies_of
from pagergym.cli import terminal
from pagergym.cli.output import note, progress, say
from pagergym.cli.scoreboard import show_agents_by_environment
from pagergym.core.policy import ScriptedAgent
from pagergym.core.rollout import Step, rollout
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.runs.runner import Run
from pagergym.runs.selection import select
from pagergym.sandbox import readiness
from pagergym.web.report import write_report

SHOWN_TASK = "outage/retried-charges/hard/train/0"
BASELINES = ("oracle", "wrong-fix", "noop")

_LINES_SHOWN = 8
_WIDTH = 110


def command(
    tasks: Annotated[int, typer.Option(metavar="N", min=1, help="For each environment.")] = 2,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder; a new one under runs/ by default."),
    ] = None,
) -> None:
    """Watch the reference responder work an outage, then score the baselines on every environment.

    It needs no model and no key. The exit status is 1 if an episode is unscored.
    """
    environments = _those_that_can_run()
    if registry.resolve(SHOWN_TASK).id.env in environments:
        _show_the_oracle()
    chosen = [name for env in environments for name in select([env], tiers=["easy"], limit=tasks)]
    folder = out or Path("runs", f"demo-{time.strftime('%Y%m%d-%H%M%S')}")
    say(f"\nThe baselines play {len(chosen)} tasks of {', '.join(environments)}.\n")
    with (
        Run(chosen, BASELINES, folder) as run,
        progress("demo", run.total, run.total - len(run.pending)) as advance,
    ):
        run.play(usable_cores(), lambda record: advance())
    summary = run.ledger.summary()
    show_agents_by_environment(summary)
    say(f"\nOpen {write_report(folder)} in a browser, or run: pagergym view {folder}")
    if any(score.unscored for score in summary.values()):
        raise typer.Exit(1)


def _those_that_can_run() -> list[str]:
    findings = readiness.examine(build=True)
    for finding in findings:
        if not finding.ok:
            note(f"Some environments are left out. {finding.detail}")
    names = registry.environment_names()
    return [name for name in names if readiness.can_run(registry.environment(name).needs, findings)]


def _show_the_oracle() -> None:
    say(f"The reference responder takes a page: {SHOWN_TASK}\n")
    oracle = next(p for p in policies_of(registry.resolve(SHOWN_TASK)) if p.name == "oracle")
    with registry.make(SHOWN_TASK) as episode:
        played = rollout(episode, lambda role: ScriptedAgent(oracle, episode.world), _show_step)
    terminal.show_grade(played.grade)


def _show_step(step: Step) -> None:
    if action := step.action:
        asked = " ".join(" ".join(str(value).split()) for value in action.args.values() if value)
        say(f"\n> {action.tool} {asked}"[:_WIDTH])
    # The reference's survey has a heading for each check, and most have nothing beneath them.
    lines = re.sub(r"(?m)^## .*\n(?=## |\[)", "", step.observation.text).splitlines()
    for line in lines[:_LINES_SHOWN]:
        say(line if action is None or len(line) <= _WIDTH else f"{line[:_WIDTH]}...")
    if len(lines) > _LINES_SHOWN:
        say(f"[{len(lines) - _LINES_SHOWN} more lines]")
