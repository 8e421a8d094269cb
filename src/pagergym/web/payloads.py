"""What the pages read from a ledger. The console and the report draw the same data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from pagergym.core.rollout import Step
from pagergym.runs.ledger import Ledger
from pagergym.runs.records import EpisodeRecord, EpisodeSummary, LiveEpisode
from pagergym.runs.stats import AgentScore, Score, score, summarize, tiers_of
from pagergym.runs.totals import Totals
from pagergym.web.notes import part_notes

Payload = dict[str, Any]

_SCOPE = ("env", "tier", "split")
_UNSHOWN: Any = {
    "packages": True,
    "steps": {"__all__": {"observation": {"data", "tools", "grade"}}},
    "opening": {"__all__": {"data"}},
}


def encode(payload: object) -> bytes:
    """JSON that a browser can parse, in which NaN and infinity are null."""
    return to_json(payload, inf_nan_mode="null")


def run_card(name: str, ledger: Ledger) -> Payload:
    """A run in brief. It reads totals only, so its cost does not grow with the episodes."""
    running = ledger.is_running()  # asked first, so that the totals of an ended run are final
    return _card(name, ledger, running, ledger.totals())


def _card(name: str, ledger: Ledger, running: bool, totals: Sequence[Totals]) -> Payload:
    info = ledger.info()
    scores = {
        agent: score([cell for cell in totals if cell.agent == agent]) for agent in info.agents
    }
    return {
        "name": name,
        "created_at": info.created_at,
        "release": info.pagergym,
        "running": running,
        "planned": info.planned,
        "episodes": sum(each.episodes for each in scores.values()),
        "unscored": sum(each.unscored for each in scores.values()),
        "envs": sorted({cell.env for cell in totals}),
        "overrides": info.overrides,
        "agents": [{"name": agent, **dict(each)} for agent, each in _ranked(scores)],
    }


def scores(ledger: Ledger, where: Mapping[str, Any]) -> dict[str, AgentScore]:
    """Each agent's score in the environment, tier and split of `where`, the best first."""
    return dict(_ranked(summarize(_within(ledger.totals(), where))))


def run_page(
    name: str, ledger: Ledger, where: Mapping[str, Any], *, shared: bool = False
) -> Payload:
    """A run's scores. Where they are `shared`, no cause of a held-out failure is named."""
    running = ledger.is_running()
    totals = [_without_causes(cell) if shared else cell for cell in ledger.totals()]
    shown = _within(totals, where)
    families = {(cell.env, cell.family): cell.reserved for cell in shown}
    return {
        **_card(name, ledger, running, totals),
        "choices": {
            "env": sorted({cell.env for cell in totals}),
            "tier": tiers_of(totals),
            "split": sorted({cell.split for cell in totals}),
        },
        "tiers": tiers_of(shown),
        "families": [
            {"env": env, "family": family, "reserved": reserved}
            for (env, family), reserved in sorted(families.items())
        ],
        "scores": [{"name": agent, **dict(each)} for agent, each in _ranked(summarize(shown))],
    }


def episode_row(episode: EpisodeSummary) -> Payload:
    """An episode as a list shows it."""
    grade = episode.grade
    return {
        **episode.model_dump(include={"id", "task", "agent", "family", "reserved", *_SCOPE}),
        "reward": grade.reward,
        "solved": grade.solved,
        "violations": grade.violations,
        "unscored": grade.unscored,
        "error": episode.error,
        "steps": episode.step_count,
        "seconds": episode.seconds,
        "tokens": episode.prompt_tokens + episode.completion_tokens,
        "cost": episode.cost,
    }


def finished_episode(record: EpisodeRecord) -> Payload:
    """An episode as a replay shows it."""
    return {**record.model_dump(mode="json", exclude=_UNSHOWN), "part_notes": part_notes(record)}


def live_episode(episode: LiveEpisode) -> Payload:
    """An episode in play, in the shape of a finished one that has no grade."""
    return {
        "id": episode.id,
        "task": episode.task,
        "agent": episode.agent,
        "opening": [step.observation for step in episode.steps if _is_opening(step)],
        "steps": [step for step in episode.steps if not _is_opening(step)],
        "panels": [],
        "grade": None,
    }


def _without_causes(cell: Totals) -> Totals:
    """Causes quote checks and violations, which tell what a task holds."""
    if cell.split != "heldout" or not cell.failures:
        return cell
    failed = cell.reward.count - round(cell.solved.total)
    return cell.model_copy(update={"failures": Counter({"held out, so not named": failed})})


def _is_opening(step: Step) -> bool:
    return step.observation.step == 0 and not step.observation.done


def _within(totals: Sequence[Totals], where: Mapping[str, Any]) -> list[Totals]:
    wanted = [(key, where[key]) for key in _SCOPE if where.get(key)]
    return [cell for cell in totals if all(getattr(cell, key) == value for key, value in wanted)]


def _ranked(by_agent: Mapping[str, Score]) -> list[tuple[str, Any]]:
    def shortfall(entry: tuple[str, Score]) -> float:
        reward = entry[1].reward
        return -reward.mean if reward else float("inf")

    return sorted(by_agent.items(), key=shortfall)
