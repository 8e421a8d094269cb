"""List tasks, every family once before any repeats."""

from __future__ import annotations

from pagergym.cli import options
from pagergym.cli.output import say, say_json
from pagergym.envs.registry import listed_families, resolve
from pagergym.runs.selection import select


def command(
    selectors: options.Selectors = None,
    tier: options.Tiers = None,
    split: options.Split = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """List tasks, every family once before any repeats."""
    names = select(selectors or (), tiers=tier, split=split, limit=limit)
    tasks = [resolve(name, among=listed_families) for name in names]
    if not as_json:
        say("\n".join(task.name for task in tasks))
        return
    say_json(
        [
            {
                "id": task.name,
                "env": task.id.env,
                "family": task.id.family,
                "tier": task.id.tier,
                "split": task.id.split,
                "reserved": task.family.reserved,
                "severity": task.family.severity,
            }
            for task in tasks
        ]
    )
