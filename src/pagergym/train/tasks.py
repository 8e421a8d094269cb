"""Which tasks a run trains on, and where they are played."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.core.errors import InputError
from pagergym.core.tasks import scenario_reference
from pagergym.runs.draws import Curriculum, TaskDraws
from pagergym.runs.selection import expand
from pagergym.runs.venue import Venue


def refuse_unless_train(selector: str) -> None:
    """Raise `InputError` if the selector names a split that is for measuring."""
    _, parts = scenario_reference(selector) or ("", selector.lower().split("/")[2:])
    split = parts[1].strip() if len(parts) > 1 else "train"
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
