"""Describe the public interface of whichever pagergym is imported.

`PYTHONPATH=RELEASE/src python tests/released/interface.py` wrote interface.json from release 0.1.0.
"""

import inspect
import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import typer

# What the release's README, docs and examples name: each object, then its members.
NAMED = """
pagergym:make
pagergym:prefetch
pagergym:TaskId parse
pagergym:Episode reset step finish abandon close reset_multi step_multi finish_multi areset astep
    areset_multi astep_multi interrupt snapshot panels overrides roles done grade budget_left usage
    reward_mode __enter__
pagergym:Action invalid
pagergym:Observation
pagergym:Grade
pagergym:PagergymError
pagergym:InputError
pagergym:EpisodeError
pagergym:InfrastructureError
pagergym.core.environment:Environment families open policies prefetch load_scenario
pagergym.core.environment:Family
pagergym.core.environment:Options
pagergym.core.environment:Setup
pagergym.core.environment:Task name
pagergym.core.world:World start briefing tools grade turn_order rejected end_round observe
    potential interrupt panels snapshot secrets close
pagergym.core.world:Briefing
pagergym.core.world:Usage
pagergym.core.world:Verdict
pagergym.core.tools:Args
pagergym.core.tools:Result
pagergym.core.tools:Tool
pagergym.core.errors:ToolError
pagergym.core.errors:unknown
pagergym.core.messages:Check
pagergym.core.panels:Series
pagergym.core.panels:Lanes
pagergym.core.panels:Table
pagergym.core.panels:Diff
pagergym.core.panels:Note
pagergym.core.policy:Policy
pagergym.core.policy:call
pagergym.core.policy:require
pagergym.core.rollout:rollout
pagergym.core.rollout:Playable reset_multi step_multi finish_multi abandon panels close
pagergym.envs.registry:register
pagergym.envs.registry:resolve
pagergym.envs.incident.commands:restart
pagergym.envs.incident.commands:substitute
pagergym.envs.incident.fault:THE_API
pagergym.envs.incident.fault:Fault choose install plant strike provoke problems harms
    investigation repair alternative wrong_fix detector
pagergym.envs.incident.fault:family
pagergym.envs.incident.stagecraft:edit
pagergym.envs.incident.stagecraft:document
pagergym.envs.alerts.grader:grader_for
pagergym.agents.endpoint:Endpoint
pagergym.agents.llm:ChatAgent act
pagergym.agents.llm:ChatModel complete settings
pagergym.agents.factory:AgentFactory create settings check
pagergym.agents.llm:ChatAgents
pagergym.agents.chat:chat_messages
pagergym.agents.chat:turns_of
pagergym.agents.parsing:actions_from_text
pagergym.runs.runner:evaluate
pagergym.runs.runner:Run play stop __enter__
pagergym.runs.selection:select
pagergym.runs.ledger:Ledger info is_running summary totals live record episodes records page
pagergym.runs.ledger:LedgerWriter declare add
pagergym.runs.records:EpisodeSummary
pagergym.runs.records:EpisodeRecord
pagergym.runs.records:LiveEpisode
pagergym.runs.records:RunInfo
pagergym.runs.records:TaskInfo
pagergym.runs.stats:summarize
pagergym.runs.stats:AgentScore
pagergym.runs.compare:compare
pagergym.runs.intervals:Sums
pagergym.runs.intervals:mean_interval
pagergym.runs.intervals:rate_interval
pagergym.runs.draws:TaskDraws draw
pagergym.runs.draws:Curriculum record levels state restore
pagergym.runs.venue:Venue open describe prefetch packages play
pagergym.web.report:write_report
pagergym.adapters.client:Client make tasks describe prefetch script
pagergym.adapters.inspect_ai:pagergym_task
pagergym.adapters.pettingzoo:PagergymParallelEnv reset step
pagergym.train.local:LocalModel agent
pagergym.train.rollouts:Rollouts rollout reward state restore
pagergym.train.collector:Collector
pagergym.train.config:SftConfig
pagergym.train.config:GrpoConfig
pagergym.train.config:PpoConfig
pagergym.train.grpo:train_grpo
pagergym.train.models:load
pagergym.train.sampling:Request
pagergym.train.sampling:Sample
pagergym.train.transcripts:read_transcripts
""".replace("\n    ", " ")


def parameters(thing):
    """Each parameter as `name`, with `*` before if keyword-only and `=` after if optional."""
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    return [
        marks.get(p.kind.name, "") + p.name + ("=" if p.default is not p.empty else "")
        for p in found
    ]


def signature(name):
    return parameters(pkgutil.resolve_name(name))


def names():
    for line in NAMED.strip().splitlines():
        name, *members = line.split()
        yield name
        yield from (f"{name}.{member}" for member in members)


def flags(command):
    module = import_module(f"pagergym.cli.commands.{command.replace(' ', '.')}")
    app = typer.Typer(add_completion=False)
    app.command()(module.command)
    options = typer.main.get_command(app).params
    return sorted(o for p in options for o in (*p.opts, *p.secondary_opts) if o[0] == "-")


def commands():
    folder = Path(import_module("pagergym.cli.commands").__file__).parent
    files = sorted(path for path in folder.rglob("*.py") if path.name[0] != "_")
    return [" ".join(path.relative_to(folder).with_suffix("").parts) for path in files]


def routes():
    from pagergym.adapters.server.app import create_app
    from pagergym.adapters.server.service import Service

    paths = create_app(Service(["desk"])).openapi()["paths"]
    return sorted(f"{method.upper()} {path}" for path in paths for method in paths[path])


def tiers(env):
    from pagergym.envs import registry

    return {name: " ".join(family.tiers) for name, family in registry.families(env).items()}


def options(env):
    from pagergym.envs import registry

    return sorted(registry.environment(env).options.model_fields)


if __name__ == "__main__":
    envs = ("alerts", "code", "desk", "incident", "patch")
    placeholders = import_module("pagergym.envs.incident.scenario")._PLACEHOLDERS
    described = {
        "signatures": {name: " ".join(signature(name)) for name in names()},
        "flags": {command: " ".join(flags(command)) for command in commands()},
        "routes": routes(),
        "tiers": {env: tiers(env) for env in envs},
        "options": {env: options(env) for env in envs},
        "placeholders": " ".join(sorted(placeholders)),
    }
    json.dump(described, sys.stdout, indent=1)
    print()
