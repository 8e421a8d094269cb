"""Share a run among the processes of `accelerate launch`. With one process, nothing is shared."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from pagergym.core.errors import PagergymError

T = TypeVar("T")

# One process may wait for the longest episode of another, or for a server to come back.
_TIMEOUT = timedelta(hours=6)


def join(device: str) -> None:
    """Meet the other processes, if a launcher started any, and take this one's GPU."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
        on_gpu = device != "cpu" and torch.cuda.is_available()
        if on_gpu:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=_TIMEOUT)


def count() -> int:
    """How many processes the run has."""
    return int(distributed.get_world_size()) if distributed.is_initialized() else 1


def is_main() -> bool:
    """Whether this is the process that writes the run's folder."""
    return _rank() == 0


def share(items: Sequence[T]) -> Sequence[T]:
    """This process's part of a list that all of them have. In order, the parts make the list."""
    return items[_rank() * len(items) // count() : (_rank() + 1) * len(items) // count()]


def gather(work: Callable[[], Iterable[T]]) -> list[T]:
    """Run `work` in every process, and join their results. If it fails in one, it does in all."""
    if count() == 1:
        return list(work())
    try:
        mine: list[T] | PagergymError = list(work())
    except PagergymError as error:
        mine = error
    parts: list[Any] = [None] * count()
    distributed.all_gather_object(parts, mine)
    for part in parts:
        if isinstance(part, PagergymError):
            raise part
    return [item for part in parts for item in part]


def add_up_gradients(weights: Iterable[Any]) -> None:
    """Give every process the sum of all their gradients."""
    for weight in weights if count() > 1 else ():
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        distributed.all_reduce(weight.grad)


def wait() -> None:
    """Wait until every process is here."""
    gather(tuple)


def _rank() -> int:
    return int(distributed.get_rank()) if distributed.is_initialized() else 0
