"""Play a task by hand, or from another program."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from pagergym.cli import options, terminal
from pagergym.cli.output import say_json
from pagergym.core.base_episode import Observations
from pagergym.core.episode import Episode
from pagergym.core.messages import MAX_ACTION_CHARS, Action
from pagergym.envs.registry import make

_MAX_LINE_CHARS = MAX_ACTION_CHARS + 2  # with its line end


@options.grouped
def command(
    *,
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task id or a scenario file.")],
    jsonl: Annotated[
        bool,
        typer.Option("--jsonl", help="Read an action a line, and write an observation a line."),
    ] = False,
    episode_flags: options.EpisodeFlags,
) -> None:
    """Play a task by hand, or from another program.

    The end of input ends the episode and grades it. The exit status is 1 if it is unscored.
    """
    with make(task, **episode_flags.overrides()) as episode:
        if jsonl:
            _play_jsonl(episode)
        else:
            terminal.play(episode)
        if episode.grade and episode.grade.unscored:
            raise typer.Exit(1)


def _play_jsonl(episode: Episode) -> None:
    _write(episode.reset_multi())
    lines = _lines()
    while not episode.done:
        line = next(lines, None)
        if line is None:
            _write(episode.finish_multi())
            return
        action = Action.parse(line)
        role = action.role_among(episode.roles)
        _write(episode.step_multi({role: action}))


def _write(observations: Observations) -> None:
    for observation in observations.values():
        say_json(observation.model_dump(mode="json"), indent=None)


def _lines() -> Iterator[str]:
    """Lines that are not blank. One past the limit is cut short, and so is a malformed action."""
    terminal.decode_piped_input()
    while line := sys.stdin.readline(_MAX_LINE_CHARS):
        rest = line
        while len(rest) == _MAX_LINE_CHARS and not rest.endswith("\n"):
            rest = sys.stdin.readline(_MAX_LINE_CHARS)
        if line.strip():
            yield line.rstrip("\r\n")
