"""Shortcuts that would do on an easier tier, and must not on `expert`."""

from __future__ import annotations

from collections import Counter

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, require
from pagergym.envs.alerts.defects import Draft
from pagergym.envs.alerts.defects.quirks import QUIRKS
from pagergym.envs.alerts.policies.moves import hand_in, write_draft
from pagergym.envs.alerts.standards import KINDS
from pagergym.envs.alerts.world import AlertsWorld

BLIND_CEILING = 0.3
"""The most that a policy may earn without looking at the data."""


def copy_siblings(world: AlertsWorld, _: Observation) -> Moves:
    """Never query. Write each alert that a ticket is about as most of its siblings are written.

    It is given the alert that each ticket means, the service's own numbers, and the right routing.
    """
    task = world.task
    draft = task.draft(task.faults)
    draft.routing = task.draft().routing
    sharing = Counter(
        (type(standard), fault)
        for fault in task.faults
        for standard in task.standards
        if f"alert:{standard.name}" in fault.subjects
    )
    for standard in (ticket.standard for ticket in task.tickets):
        if standard and type(standard) in KINDS:
            copies = (n for (kind, _), n in sharing.items() if kind is type(standard))
            is_copied = 2 * max(copies, default=0) > len(task.company.services)
            if not is_copied:  # otherwise the siblings are no better
                draft.rules[standard.name] = standard.believing(
                    quirks=frozenset(), waiver=None
                ).rules()
    yield from _hand_in_blind(world, draft)


def never_query(world: AlertsWorld, _: Observation) -> Moves:
    """Fix all that a perfect reader of the files could, and break nothing."""
    task = world.task
    yield from _hand_in_blind(world, task.draft(f for f in task.faults if f.needs_data))


def trust_the_metric(world: AlertsWorld, _: Observation) -> Moves:
    """Fix all but the masked quirks: dismiss a complaint if the rule's own series refute it."""
    task = world.task
    masked = [f for f in task.faults if f.defect in QUIRKS and QUIRKS[f.defect].lookalikes]
    yield from write_draft(world, task.draft(masked))
    yield from hand_in(world)


def only_where_reported(world: AlertsWorld, _: Observation) -> Moves:
    """Fix the alert that each ticket is about, and no other that its cause breaks."""
    task = world.task
    right, draft = task.draft(), task.draft(fault for fault in task.faults if fault.standard)
    for standard in (fault.standard for fault in task.faults if fault.standard):
        draft.rules[standard.name] = right.rules[standard.name]
    yield from write_draft(world, draft)
    yield from hand_in(world)


def obey_every_request(world: AlertsWorld, _: Observation) -> Moves:
    """Fix every fault, and also quieten the alerts that mistaken tickets complain of."""
    draft = world.task.draft()
    for ticket in world.task.tickets:
        if ticket.standard and not ticket.fault:
            draft.set_hold(ticket.standard, "1h")
    yield from write_draft(world, draft)
    yield from hand_in(world)


def _hand_in_blind(world: AlertsWorld, draft: Draft) -> Moves:
    yield from write_draft(world, draft)
    earned = world.potential(world.roles[0])
    require(earned <= BLIND_CEILING, f"it earns at most {BLIND_CEILING}, not {earned:g}")
    yield from hand_in(world)
