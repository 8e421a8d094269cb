"""What a task id holds may change only with the environment's version."""

import hashlib
import json

import pagergym
from pagergym.envs import registry


def test_tasks_are_those_of_this_version():
    held = []
    for name, family in registry.families("alerts").items():
        for tier in family.tiers:
            with pagergym.make(f"alerts/{name}/{tier}/public/0") as episode:
                first = episode.reset()
                held.append([first.system, first.text, episode.snapshot()])
    digest = hashlib.sha256(json.dumps(held, sort_keys=True).encode()).hexdigest()
    assert (registry.environment("alerts").version, digest[:12]) == (2, "04707bb6f424")
