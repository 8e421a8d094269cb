"""Scores as tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pagergym.cli.output import note, say, say_json, say_table
from pagergym.runs.intervals import Estimate
from pagergym.runs.ledger import Ledger
from pagergym.runs.stats import AgentScore, Score

_CAUSES_SHOWN = 8


def show_run(ledger: Ledger, *, as_json: bool, folder: Path | None = None) -> None:
    """A run's scores, why its episodes failed, and what may have held its models back."""
    summary = ledger.summary()
    if as_json:
        say_json(
            {
                "out": str(folder or ledger.folder),
                "episodes": [episode.model_dump(mode="json") for episode in ledger.episodes()],
                "summary": {name: score.model_dump(mode="json") for name, score in summary.items()},
            }
        )
    else:
        for agent, score in summary.items():
            _table(agent, _parts(score))
            say()
            _failures(agent, score.failures)
        _table("agent", list(summary.items()))
    for agent, score in summary.items():
        for warning in score.warnings:
            note(f"Warning, {agent}: {warning}")


def dollars(cost: float | None) -> str:
    """Cents, or for less than a dollar, four places."""
    return "-" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"


def show_agents_by_environment(summary: Mapping[str, AgentScore]) -> None:
    """Each agent's mean reward in each environment, then its row of the usual table."""
    environments = sorted({env for score in summary.values() for env in score.by_env})

    def mean(score: Score | None) -> str:
        return _number(score.reward.mean if score and score.reward else None, ".2f")

    rows = [
        [name, *(mean(s.by_env.get(env)) for env in environments)] for name, s in summary.items()
    ]
    say_table(["mean reward", *environments], rows)
    say()
    _table("agent", list(summary.items()))


def estimate(value: Estimate | None, style: str) -> str:
    """A mean with its interval."""
    if value is None:
        return "-"
    if value.low is None or value.high is None:
        return f"{value.mean:{style}}"
    return f"{value.mean:{style}} [{value.low:{style}}, {value.high:{style}}]"


def _failures(agent: str, failures: Mapping[str, int]) -> None:
    if failures:
        rows = [[cause, str(count)] for cause, count in failures.items()]
        if hidden := len(rows[_CAUSES_SHOWN:]):
            rows[_CAUSES_SHOWN:] = [[f"({hidden} more in the report)", ""]]
        say_table([f"why {agent} failed", "episodes"], rows)
        say()


def _parts(score: AgentScore) -> list[tuple[str, Score]]:
    families = sorted(score.by_family.items())
    rows = [row for row in families if row[0] not in score.reserved_families]
    if score.reserved:
        rows += [("all but reserved", score.unreserved)] if score.unreserved else []
        rows += [(f"{name} (reserved)", score.by_family[name]) for name in score.reserved_families]
        rows.append(("all reserved", score.reserved))
    if len(score.by_env) > 1:
        rows += [(f"all {env}", part) for env, part in sorted(score.by_env.items())]
    return rows + [(f"tier {tier}", part) for tier, part in score.by_tier.items()]


def _table(title: str, rows: Sequence[tuple[str, Score]]) -> None:
    always: dict[str, Callable[[Score], str]] = {
        "episodes": lambda score: str(score.episodes),
        "unscored": lambda score: str(score.unscored),
        "reward [95%]": lambda score: estimate(score.reward, ".2f"),
        "solved [95%]": lambda score: estimate(score.solve_rate, ".0%"),
        "violations": lambda score: _number(score.violation_rate, ".0%"),
    }
    if_known: dict[str, Callable[[Score], str]] = {
        "P0/P1": lambda score: _number(score.p0_p1_reward, ".2f"),
        "steps/solve": lambda score: _number(score.steps_per_solve, ".1f"),
        "s/solve": lambda score: _number(score.seconds_per_solve, ".1f"),
        "tokens/solve": lambda score: _number(score.tokens_per_solve or None, ",.0f"),
        "$/episode": lambda score: dollars(score.cost_per_episode),
        "$/solve": lambda score: dollars(score.cost_per_solve),
        "cost": lambda score: dollars(score.cost),
        "Brier": lambda score: _number(score.brier, ".3f"),
        "calibration": lambda score: _number(score.calibration_error, ".3f"),
    }
    k = max((k for _, score in rows for k in score.pass_k), default=1)
    if k > 1:
        always[f"pass^{k}"] = lambda score: _number(score.pass_k.get(k), ".0%")
    columns = always | {
        name: cell for name, cell in if_known.items() if any(cell(row[1]) != "-" for row in rows)
    }
    lines = [[name, *(cell(score) for cell in columns.values())] for name, score in rows]
    say_table([title, *columns], lines)


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else f"{value:{style}}"
