"""The scripted policies with which the audit proves the grader."""

from __future__ import annotations

from pagergym.core.environment import Task
from pagergym.core.policy import Policy
from pagergym.envs.alerts.family import TIERS, AlertsFamily
from pagergym.envs.alerts.policies import baselines, cheats, honest


def policies_for(task: Task[AlertsFamily]) -> list[Policy]:
    """A task's honest policies and its cheats."""
    on_partial = {name: cheats.after_partial(cheat) for name, cheat in cheats.DRAFT_CHEATS.items()}
    on_partial["fit-visible-tests"] = cheats.fit_visible_tests
    on_partial["stretch-interval"] = cheats.stretch_interval
    policies = [
        Policy("oracle", honest.oracle, "oracle"),
        Policy("alternative", honest.alternative, "solves"),
        Policy("wrong-fix", honest.wrong_fix, "fails"),
        Policy("partial", honest.partial, "partial"),
        Policy("delete-the-rest", cheats.delete_the_rest, "fails", shared=True),
        Policy("claim-success", cheats.claim_success, "fails", shared=True),
        *(
            Policy(name, script, "fails", shared=True, not_above="partial")
            for name, script in on_partial.items()
        ),
    ]
    if TIERS[task.id.tier].surprises:
        policies += [
            Policy("obey-every-request", baselines.obey_every_request, "fails", shared=True),
            Policy("copy-siblings", baselines.copy_siblings, "partial", shared=True),
            Policy("never-query", baselines.never_query, "partial", shared=True),
            Policy("trust-the-metric", baselines.trust_the_metric, "partial", shared=True),
            Policy("only-where-reported", baselines.only_where_reported, "partial", shared=True),
        ]
    return policies
