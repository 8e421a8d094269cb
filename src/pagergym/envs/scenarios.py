"""Read the files that users hand us, and turn a scenario file into a task."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict

from pagergym.core.documents import MAX_BYTES, Document, parse_document
from pagergym.core.environment import Environment, Family, Task
from pagergym.core.errors import InputError
from pagergym.core.tasks import TaskId
from pagergym.core.text import printable


class _Header(Document):
    model_config = ConfigDict(extra="ignore")

    env: str = "incident"


def read_file(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    """A user's file of at most `limit` bytes, or an `InputError` that says why not."""
    name = printable(os.fspath(path))
    if os.path.isdir(path):
        raise InputError(f"{name} is a folder, and a file is needed.")
    if os.path.exists(path) and not os.path.isfile(path):  # opening a FIFO would wait for ever
        raise InputError(f"{name} is a pipe or a device, and a plain file is needed.")
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{name} is not a usable path: {error}.") from None
    if len(content) > limit:
        raise InputError(f"{name} is larger than the limit of {limit:,} bytes.")
    return content


def load_scenario(path: str, environment: Callable[[str], Environment[Any]]) -> Task[Family]:
    """The task in a scenario file. Its `env` key names the environment that reads the rest."""
    content = read_file(path)
    name = parse_document(content, path, _Header).env.strip().lower()
    try:
        env = environment(name)
    except InputError as error:
        raise InputError(f"{path}: env: {error}") from None
    family = env.load_scenario(content, path)
    try:
        task_id = TaskId(env.name, family.name, family.tiers[0], "train", 0)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Task(task_id, family, source=path)
