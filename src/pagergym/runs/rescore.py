"""A stored run under other weights for the parts of its rewards."""

from __future__ import annotations

import os

from pagergym.core.errors import InputError
from pagergym.core.grading import rescore
from pagergym.core.weights import parse_weights
from pagergym.runs.ledger import Ledger, LedgerWriter


def rescored(ledger: Ledger, weights: object, folder: str | os.PathLike[str]) -> Ledger:
    """Copy the run into the empty `folder` with new grades. Step rewards stay as they were paid."""
    parts = {name for episode in ledger.episodes() for name in episode.grade.shares or ()}
    if not parts:
        raise InputError(f"No grade in {ledger.folder} has its parts' shares. Play the run again.")
    chosen, info = parse_weights(weights, parts), ledger.info()
    with LedgerWriter(folder) as writer:
        overrides = info.overrides | {"weights": chosen}
        writer.declare(agents=info.agents, versions=info.versions, overrides=overrides)
        for record in ledger.records():
            shares = record.grade.shares
            if shares and not any(map(chosen.get, shares)):
                raise InputError(
                    f"These weights name no part of {record.task}, which would score 0. "
                    f"Its parts are: {', '.join(shares)}."
                )
            writer.add(record.model_copy(update={"grade": rescore(record.grade, chosen)}))
    return Ledger(folder)
