"""Grade the folder that an agent left, by playing it into an ordinary episode.

An exported task's test.sh runs: python -m pagergym.adapters.harbor.verifier TESTS FOLDER LOGS
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Literal

from pagergym.adapters.harbor.folders import Files, folder_of
from pagergym.core.documents import Document, parse_document
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.messages import Grade
from pagergym.core.policy import Policy, ScriptedAgent
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.envs.scenarios import read_file

MANIFEST = "pagergym.json"

# Far above what any environment takes, so that its own limits are the ones that speak.
_MAX_FILES = 500
_MAX_FILE_BYTES = 300_000
_MAX_FOLDER_DEPTH = 8


class Manifest(Document):
    """Which task a Harbor task folder holds."""

    format: Literal[1] = 1
    task: str
    version: int


def grade_files(task: str, files: Files) -> Grade:
    """The grade of an episode in which these files are handed in."""
    with registry.make(task, max_steps=2 * _MAX_FILES) as episode:
        policy = Policy("folder", lambda folder, first: folder.hand_in(files, first), "baseline")
        agent = ScriptedAgent(policy, folder_of(episode))
        return rollout(episode, lambda role: agent).grade


def read_manifest(path: Path) -> Manifest:
    """An exported task's manifest, unless its environment has changed since."""
    manifest = parse_document(read_file(path), str(path), Manifest)
    env = registry.environment(registry.resolve(manifest.task).id.env)
    if env.version != manifest.version:
        raise InputError(
            f"This task was exported from version {manifest.version} of {env.name}, and this is "
            f"version {env.version}. Export it again."
        )
    return manifest


def verify(tests: Path, folder: Path, logs: Path) -> Grade:
    """An unscored episode writes no reward, which Harbor reports as an error and not as 0."""
    manifest = read_manifest(tests / MANIFEST)
    grade = grade_files(manifest.task, read_folder(folder))
    (logs / "grade.json").write_text(grade.model_dump_json(indent=2), encoding="utf-8")
    if grade.reward is None:
        raise InfrastructureError(f"The episode is unscored: {grade.unscored}")
    (logs / "reward.json").write_text(json.dumps({"reward": grade.reward}))
    return grade


def read_folder(folder: Path) -> Files:
    """Its plain files, the shallowest first. Links, hidden names and caches are passed over."""
    files: dict[str, str] = {}
    level = [folder] if folder.is_dir() and not folder.is_symlink() else []
    for _ in range(_MAX_FOLDER_DEPTH):
        entries = [entry for parent in level for entry in _entries(parent)]
        level = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and len(files) < _MAX_FILES:
                with open(entry, "rb") as file:
                    text = file.read(_MAX_FILE_BYTES).decode(errors="replace")
                files[Path(entry).relative_to(folder).as_posix()] = text
    return files


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        shown = (entry for entry in found if not entry.name.startswith((".", "__pycache__")))
        return sorted(shown, key=lambda entry: entry.name)


if __name__ == "__main__":
    verify(*map(Path, sys.argv[1:]))
