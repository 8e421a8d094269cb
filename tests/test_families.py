"""What every built-in environment and family must do."""

import json
import os
import pkgutil
import re
import subprocess
import sys

import pytest

import pagergym
from pagergym import envs
from pagergym.agents.factory import policies_of
from pagergym.core.policy import named
from pagergym.core.tasks import NAME
from pagergym.envs import registry
from pagergym.runs.audit import Case, plan, run_case

ENVIRONMENTS = [module.name for module in pkgutil.iter_modules(envs.__path__) if module.ispkg]
FIRST_LOOK = """
import sys, pagergym
with pagergym.make(sys.argv[1]) as episode:
    print(episode.reset().model_dump_json())
"""


def one_task_per_family(env):
    """The tiers take turns, so that each is played by some family."""
    families = enumerate(registry.families(env).values())
    return [f"{env}/{f.name}/{f.tiers[turn % len(f.tiers)]}/train/0" for turn, f in families]


def sampled_plays():
    """Hosts are slow, so of their families only some are played here. `make audit` plays all."""
    for env in ENVIRONMENTS:
        tasks = one_task_per_family(env)
        every = {"host": 3, "fleet": 11}.get(registry.environment(env).needs, 1)
        yield from ((task, "oracle") for task in tasks[::every])
        yield from ((task, "wrong-fix") for task in tasks[every // 2 :: every])


@pytest.mark.parametrize(("task", "policy"), list(sampled_plays()))
def test_the_audit_passes(task, policy):
    case = Case(task, named(policies_of(registry.resolve(task)), policy))
    assert run_case(case).problems == []


@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_families_are_declared_in_full(env):
    environment, families = registry.environment(env), registry.families(env)
    assert environment.name == env
    assert environment.summary
    for name, family in families.items():
        assert NAME.fullmatch(name)
        assert family.name == name
        assert family.summary
        assert family.tiers
        assert set(family.tiers) <= set(environment.tiers)
    assert 0.1 <= sum(family.reserved for family in families.values()) / len(families) <= 0.34
    assert plan([env]).gaps == []


@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_an_episode_keeps_the_contract_and_its_id_fixes_it(env):
    task = one_task_per_family(env)[0]
    with pagergym.make(task) as episode:
        with pytest.raises(pagergym.EpisodeError):
            episode.step({"tool": "anything"})
        first = episode.reset()
        assert (first.step, first.done, first.reward, first.grade) == (0, False, 0, None)
        assert first.system
        assert first.text
        assert len({tool.name for tool in first.tools}) == len(first.tools) > 0
        for tool in first.tools:
            assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name)
            assert tool.description
            assert tool.parameters["type"] == "object"

        refused = episode.step({"tool": "no-such-tool"})
        assert (refused.ok, refused.step) == (False, 1)
        assert refused.budget_left == first.budget_left - 1

        last = refused if refused.done else episode.finish()
        assert last.done
        assert not last.grade.solved
        assert -0.25 <= last.grade.reward <= 0
        assert sum(last.grade.parts.values()) == pytest.approx(last.grade.reward, abs=1e-6)
        json.dumps(last.model_dump(), allow_nan=False)
        for panel in episode.panels():
            assert type(panel).model_validate_json(panel.model_dump_json()) == panel
        with pytest.raises(pagergym.EpisodeError):
            episode.step({"tool": "anything"})

    other_hashes = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    elsewhere = subprocess.run(
        [sys.executable, "-c", FIRST_LOOK, task],
        env={**os.environ, "PYTHONHASHSEED": other_hashes},
        stdout=subprocess.PIPE,
        check=True,
    )
    second = pagergym.Observation.model_validate_json(elsewhere.stdout)
    assert fixed_part(second, env) == fixed_part(first, env)


def fixed_part(observation, env):
    text = json.dumps(observation.model_dump(mode="json", exclude={"episode_id"}), indent=1)
    if registry.environment(env).needs in ("host", "fleet"):  # its page quotes live measurements
        return re.sub(r"\d[\d.,:]*", "N", text)
    return text
