"""From a task id or a scenario file to an episode."""

from __future__ import annotations

import os
import pkgutil
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any, cast, get_args

from pydantic import ValidationError

from pagergym import envs
from pagergym.core.environment import Environment, Family, Options, Setup, Task
from pagergym.core.episode import Episode, RewardMode
from pagergym.core.errors import InputError, require_known, unknown
from pagergym.core.grading import RewardFn
from pagergym.core.messages import explain
from pagergym.core.tasks import TaskId, scenario_reference
from pagergym.core.weights import parse_weights
from pagergym.envs import listing

TaskRef = str | os.PathLike[str] | TaskId | Task[Family]

MAX_STEPS_LIMIT = 100_000

_registered: dict[str, Environment[Any]] = {}


def register(env: Environment[Any]) -> None:
    """Add an environment to this process. Packages use the `pagergym.environments` entry point."""
    _registered[env.name] = env


def environment_names() -> list[str]:
    """The built-in environments, then those of plug-ins, then those registered."""
    return list(dict.fromkeys([*_built_in(), *_plugins("environments"), *_registered]))


def environment(name: str) -> Environment[Any]:
    """The environment of this name, imported on first use."""
    if name not in _registered:
        if name in _built_in():
            _registered[name] = import_module(f"pagergym.envs.{name}").ENVIRONMENT
        elif name in _plugins("environments"):
            _registered[name] = _load_plugin(_plugins("environments")[name], Environment)
        else:
            raise InputError(unknown("environment", name, environment_names()))
    return _registered[name]


def families(env: str) -> Mapping[str, Family]:
    """An environment's own families, and those of `pagergym.families` entry points `ENV.NAME`."""
    return ChainMap(cast(dict[str, Family], _own_families(env)), _added_families(env))


def listed_families(env: str) -> Mapping[str, Family]:
    """As `families`, and quicker, but with only what every `Family` has."""
    if env in _registered or env not in _built_in():
        return families(env)
    return ChainMap(listing.remembered(env, _own_families), _added_families(env))


def _own_families(env: str) -> Mapping[str, Family]:
    return environment(env).families()


def _added_families(env: str) -> dict[str, Family]:
    return {
        name.partition(".")[2]: _load_plugin(plugin, Family)
        for name, plugin in _plugins("families").items()
        if name.partition(".")[0] == env
    }


def is_scenario_path(reference: str) -> bool:
    """Whether a task's name starts with a file's path, and so is no id."""
    return scenario_reference(reference) is not None


def resolve(
    reference: TaskRef, among: Callable[[str], Mapping[str, Family]] = families
) -> Task[Family]:
    """The task that an id or a scenario file's path names."""
    if isinstance(reference, Task):
        return reference
    if not isinstance(reference, TaskId | str | os.PathLike):
        raise InputError(f"A task is an id or a path, not {type(reference).__name__}.")
    if not isinstance(reference, TaskId):
        text = os.fspath(reference)
        if is_scenario_path(text):
            from pagergym.envs.scenarios import load_scenario

            return load_scenario(text, environment)
        reference = TaskId.parse(text)
    known = among(reference.env)
    require_known(f"{reference.env} family", reference.family, known)
    family = known[reference.family]
    require_known(f"{family.name} tier", reference.tier, family.tiers)
    reference.seed()  # refuses `heldout` without its secret
    return Task(reference, family)


def make(
    task: TaskRef,
    *,
    roles: str | Sequence[str] | None = None,
    reward_mode: RewardMode = "outcome",
    max_steps: int | str | None = None,
    reward_fn: RewardFn | None = None,
    weights: Mapping[str, float] | str | None = None,
    **options: Any,
) -> Episode:
    """An episode of a task, not yet started. `options` are the environment's own."""
    resolved = resolve(task)
    env = environment(resolved.id.env)
    require_known("reward mode", str(reward_mode), get_args(RewardMode))
    max_steps = None if max_steps is None else _step_budget(max_steps)
    if reward_fn is not None and not callable(reward_fn):
        raise InputError("reward_fn must be a function from a grade to a number.")
    played = None if roles is None else _role_names(roles)
    if weights is not None and "weights" in env.options.model_fields:
        options["weights"], weights = weights, None  # a plug-in's own option of that name
    weights = None if weights is None else parse_weights(weights, env.parts)
    setup = Setup(_options(env, options), played, max_steps, weights)

    world = env.open(resolved, setup)
    for role in played or ():
        require_known("role", role, world.roles)
    if max_steps is not None:
        world.max_steps = max_steps

    chosen = {
        "roles": played,
        "reward_mode": "shaped"
        if (reward_mode, resolved.id.split) == ("shaped", "train")
        else None,
        "max_steps": max_steps,
        "reward_fn": reward_fn,
        "weights": weights,
        **{name: getattr(setup.options, name) for name in options},
    }
    return Episode(
        resolved,
        world,
        version=env.version,
        reward_mode=reward_mode,
        reward_fn=reward_fn,
        weights=weights,
        overrides={name: recordable(value) for name, value in chosen.items() if value is not None},
    )


def prefetch(ids: TaskRef | Iterable[TaskRef], copies: int = 1) -> None:
    """Say which tasks are coming, so that their sandboxes boot while the model thinks."""
    if type(copies) is not int or copies < 1:
        raise InputError(f"copies must be a whole number from 1 up, not {copies!r}.")
    references = [ids] if isinstance(ids, str | os.PathLike | TaskId | Task) else ids
    for task in [resolve(reference) for reference in references]:
        environment(task.id.env).prefetch(task, copies)


def _step_budget(given: int | str) -> int:
    """`--option` and config files give a number as text."""
    text = str(given).strip()
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_STEPS_LIMIT):
        raise InputError(f"max_steps must be from 1 to {MAX_STEPS_LIMIT}, not {given!r}.")
    return int(text)


def _role_names(roles: str | Sequence[str]) -> tuple[str, ...]:
    names = roles.split(",") if isinstance(roles, str) else roles
    played = tuple(dict.fromkeys(str(name).strip().lower() for name in names))
    if not played:
        raise InputError("roles must name at least one role.")
    return played


def _options(env: Environment[Any], given: Mapping[str, Any]) -> Options:
    for name in given:
        require_known(f"{env.name} option", name, env.options.model_fields)
    try:
        return env.options.model_validate(given)
    except ValidationError as error:
        raise InputError(f"Bad {env.name} option: {explain(error)}") from None


def recordable(value: object) -> object:
    """`value` as JSON data. Objects go by name, since their contents may hold keys."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): recordable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recordable(item) for item in value]
    owner: Any = value if hasattr(value, "__qualname__") else type(value)
    return f"{owner.__module__}:{owner.__qualname__}"


@cache
def _built_in() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(envs.__path__) if module.ispkg]


@cache
def _plugins(kind: str) -> dict[str, EntryPoint]:
    return {plugin.name: plugin for plugin in entry_points(group=f"pagergym.{kind}")}


def _load_plugin(plugin: EntryPoint, expected: type) -> Any:
    where = f"The entry point {plugin.name} = {plugin.value}"
    try:
        loaded = plugin.load()
    except Exception as error:
        raise InputError(f"{where} failed to load: {error}") from error
    if not isinstance(loaded, expected):
        raise InputError(f"{where} must be an instance of {expected.__name__}.")
    return loaded
