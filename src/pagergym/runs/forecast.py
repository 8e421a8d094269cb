"""How many episodes a run would play and roughly what they would cost, without playing any."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from pagergym.agents.factory import AgentFactory
from pagergym.agents.meter import Spend, total_cost
from pagergym.core.messages import Message
from pagergym.runs.ledger import FILE_NAME, Ledger
from pagergym.runs.runner import check_repeats

_REPLIES, _BRIEFING, _GROWTH, _WRITTEN = 20, 2500, 800, 500

ASSUMPTION = (
    f"a guess of {_REPLIES} replies of {_WRITTEN} tokens an episode, from a prompt of {_BRIEFING} "
    f"that grows by {_GROWTH} a step, with and without caching"
)


class Forecast(Message):
    """One agent's part of a run. The cost is in US dollars, or None if no price is known."""

    episodes: int
    """Those that have no score yet."""
    cost_low: float | None = None
    cost_high: float | None = None
    basis: str | None = None


def forecast(
    tasks: Sequence[str], agents: Iterable[AgentFactory], folder: Path, repeats: int = 1
) -> dict[str, Forecast]:
    """For each agent. Episodes that `folder` holds already are the best guide to the cost."""
    check_repeats(repeats)
    ledger = Ledger(folder) if (folder / FILE_NAME).is_file() else None
    wanted, found = set(tasks), {}
    for agent in agents:
        scored = list(ledger.episodes(agent=agent.name, unscored=False)) if ledger else []
        done = sum(episode.task in wanted and episode.repeat < repeats for episode in scored)
        left = len(wanted) * repeats - done
        if known := [episode.cost for episode in scored if episode.cost is not None]:
            low: float | None = sum(known) / len(known)
            high = low
            basis = f"the mean of {len(known)} episodes in {folder}"
        else:
            low, high = (_guess(agent, cached=cached) for cached in (True, False))
            basis = ASSUMPTION
        found[agent.name] = (
            Forecast(episodes=left)
            if low is None or high is None
            else Forecast(episodes=left, cost_low=left * low, cost_high=left * high, basis=basis)
        )
    return found


def _guess(agent: AgentFactory, *, cached: bool) -> float | None:
    prompts = [_BRIEFING + step * _GROWTH for step in range(_REPLIES)]
    return total_cost(
        agent.cost_of(Spend(prompt, _WRITTEN, cached * before))
        for before, prompt in zip([0, *prompts], prompts, strict=False)
    )
