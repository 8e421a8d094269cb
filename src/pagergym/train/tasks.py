"""Which tasks a run trains on, and where they are played."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.runs.draws import Curriculum, TaskDraws
from pagergym.runs.selection import expand
from pagergym.runs.venue import Venue


def refuse_unless_train(selector: str) -> None:
    """Raise `InputError` if the selector names a split that is for measuring."""
    parts = [part.strip() for part in selector.lower().split("/")]
    split = parts[3] if len(parts) > 3 and not registry.is_scenario_path(selector) else "train"
    if split in ("public", "heldout"):
        raise InputError(
            f"{selector[:200]} is in the {split} split, which is for measuring. Training on it "
            "would spoil its scores. Use the train split."
        )


def training_draws(
    selectors: Sequence[str], tiers: Sequence[str], *, curriculum: bool, seed: int
) -> TaskDraws:
    """The stream of tasks for a run."""
    for selector in selectors:
        refuse_unless_train(selector)
    return (Curriculum if curriculum else TaskDraws)(selectors, tiers=tiers, seed=seed)


def open_venue(server: str | None) -> Venue:
    """This process, or the servers at these addresses."""
    if server is None:
        return Venue()
    from pagergym.adapters.client import Client
    from pagergym.adapters.remote import RemoteVenue

    return RemoteVenue(Client(server))


def environment_versions(
    selectors: Sequence[str], tiers: Sequence[str], venue: Venue
) -> dict[str, int]:
    """The version of each selected environment, where its episodes are played."""
    selected = expand(selectors, tiers=tiers)
    examples = {chosen.env: next(chosen.names("train", 1)) for chosen in selected}
    return {env: venue.describe(task).version for env, task in examples.items()}
