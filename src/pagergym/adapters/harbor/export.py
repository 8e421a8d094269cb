"""Write a task as a Harbor task folder."""

from __future__ import annotations

import gzip
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from string import Template

import pagergym
from pagergym.adapters.harbor.folders import folder_of, has_folder
from pagergym.adapters.harbor.live import briefing
from pagergym.adapters.harbor.verifier import MANIFEST, Manifest
from pagergym.agents.factory import ScriptedAgents
from pagergym.core.environment import Family, Task
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.sandbox.archive import File, pack

_FILES = Path(__file__).with_name("files")
_CACHES = shutil.ignore_patterns("__pycache__")
_COMPOSE = "environment/docker-compose.yaml"
_NOT_FOR_GRADING = {"bench", "cli", "train", "web"}


def folder_name(task: Task[Family]) -> str:
    """The name of the task's folder."""
    return str(task.id).replace("/", "_")


def check(task: Task[Family], out: Path) -> None:
    """Raise `InputError` if the task cannot be exported there."""
    if (target := out / folder_name(task)).exists():
        raise InputError(f"{target} exists already. Remove it, or choose another --out.")
    if task.source or task.id.split == "heldout":
        raise InputError(
            f"{task.name} cannot be exported: its verifier would need the held-out secret or your "
            "scenario file."
        )
    with registry.make(task) as episode:
        if len(episode.roles) > 1:
            raise InputError(f"{task.name} cannot be exported: Harbor plays one role.")


def export(task: Task[Family], out: Path, *, privileged: bool = False) -> Path:
    """The folder appears whole or not at all. One that is there already is never touched.

    `privileged` asks Docker for a grader that may make sandboxes, which `harbor lint` objects to.
    """
    check(task, out)
    target = out / folder_name(task)
    kind = "folder" if has_folder(task.id.env) else "live"
    version = registry.environment(task.id.env).version
    manifest = Manifest(task=task.name, version=version).model_dump_json()
    contents = {
        "task.toml": Template((_FILES / kind / "task.toml").read_text("utf-8")).substitute(
            name=folder_name(task), task=task.name, version=version, tier=task.id.tier
        ),
        f"tests/{MANIFEST}": manifest,
        **(_folder_files(task) if kind == "folder" else _live_files(task, manifest, privileged)),
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as drafts:
            draft = Path(drafts, "task")
            shutil.copytree(_FILES / kind, draft, ignore=_CACHES, copy_function=shutil.copyfile)
            if kind == "folder" and not privileged:
                (draft / "tests/docker-compose.yaml").unlink()
            for name, content in contents.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
            for script in draft.glob("*/*.sh"):
                script.chmod(0o755)
            draft.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    return target


def _live_files(task: Task[Family], manifest: str, privileged: bool) -> Mapping[str, str | bytes]:
    """The solution is the oracle's calls, recorded here."""
    with registry.make(task) as episode:
        played = rollout(episode, partial(ScriptedAgents("oracle").create, episode))
    if not played.grade.solved:
        reason = played.grade.unscored or played.error or f"it got {played.grade.reward}"
        raise InfrastructureError(f"The oracle did not solve {task.name}: {reason}")
    actions = [step.action for step in played.steps if step.action]
    usage = (_FILES / "live/instruction.md").read_text("utf-8")
    compose = (_FILES / "live" / _COMPOSE).read_text("utf-8")
    return {
        "instruction.md": f"{usage}\n{briefing(played.opening[0])}\n",
        _COMPOSE: compose + (_FILES / "privileges.yaml").read_text("utf-8") * privileged,
        f"environment/gym/{MANIFEST}": manifest,
        "solution/actions.jsonl": "".join(
            action.model_dump_json(include={"tool", "args"}) + "\n" for action in actions
        ),
    }


def _folder_files(task: Task[Family]) -> Mapping[str, str | bytes]:
    with registry.make(task) as episode:
        first = episode.reset()
        if first.grade:
            raise InfrastructureError(f"{task.name} could not start: {first.grade.unscored}")
        folder = folder_of(episode)
        instruction = folder.instruction(first)
        starter, solution = folder.starter(), folder.solution()
    return {
        "instruction.md": f"Your working folder is /app.\n\n{instruction}\n",
        **{f"environment/app/{name}": text for name, text in starter.items()},
        **{f"solution/app/{name}": text for name, text in solution.items()},
        "tests/requirements.txt": _requirements(),
        "tests/grader.tar.gz": _grader(),
    }


@cache
def _grader() -> bytes:
    """This very copy of pagergym, so that the task grades alike wherever it goes."""
    package = Path(pagergym.__file__).parent
    paths = [path.relative_to(package) for path in sorted(package.rglob("*")) if path.is_file()]
    files = {
        f"pagergym/{path.as_posix()}": File((package / path).read_bytes(), mtime=0)
        for path in paths
        if path.parts[0] not in _NOT_FOR_GRADING and "__pycache__" not in path.parts
    }
    return gzip.compress(pack(files), mtime=0)


@cache
def _requirements() -> str:
    needed = [line for line in metadata.requires("pagergym") or () if ";" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in needed]
    return "".join(f"{name}=={metadata.version(name)}\n" for name in names)
