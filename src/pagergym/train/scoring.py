"""The log-probabilities of tokens that were sampled earlier, for the update."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from pagergym.train.models import autocast

# Attention over a tree needs a full mask, whose cost grows with the square of its tokens.
_MAX_TREE_TOKENS = 2048
# These are known to obey a mask and positions that the caller gives.
_TREE_MODELS = ("llama", "qwen2", "qwen3")


@dataclass
class Scores:
    """One entry for each wanted token, row after row."""

    logprobs: Any
    entropies: Any
    states: Any
    """The last layer's output just before the token."""


@dataclass
class Layout:
    """A batch as the model's inputs, and where each row's tokens stand in them."""

    inputs: dict[str, Any]
    places: list[list[tuple[int, int]]]
    """The row and column of the model's input that holds each token."""


def score(
    model: Any, rows: Sequence[list[int]], wanted: Sequence[Sequence[int]], temperature: float
) -> Scores:
    """`wanted` is a mask for each row. A row's first token cannot be wanted."""
    layout = as_tree(model, rows) or _side_by_side(rows)
    before, tokens = [], []
    for row, mask, places in zip(rows, wanted, layout.places, strict=True):
        before += [places[n - 1] for n, bit in enumerate(mask) if bit]
        tokens += [token for token, bit in zip(row, mask, strict=True) if bit]
    distinct, which = torch.tensor(before, device=model.device).unique(dim=0, return_inverse=True)
    columns, kept = distinct[:, 1].unique(return_inverse=True)
    inputs = {name: value.to(model.device) for name, value in layout.inputs.items()}
    with autocast(model):
        output = model(**inputs, logits_to_keep=columns, output_hidden_states=True, use_cache=False)
    logprobs = (output.logits[distinct[:, 0], kept].float() / temperature).log_softmax(-1)
    entropies = -torch.linalg.vecdot(logprobs.exp(), logprobs)
    states = output.hidden_states[-1][distinct[:, 0], distinct[:, 1]]
    return Scores(logprobs[which, tokens], entropies[which], states[which])


def as_tree(model: Any, rows: Sequence[list[int]]) -> Layout | None:
    """One row that holds each shared beginning once, or None where that is unsafe or slower."""
    config = model.config
    if config.model_type not in _TREE_MODELS or getattr(config, "sliding_window", None):
        return None
    if model.device.type != "cpu" or config._attn_implementation != "sdpa":
        return None
    nodes: dict[tuple[int, int], int] = {}
    paths = []
    for row in rows:
        node = -1
        paths.append([node := nodes.setdefault((node, token), len(nodes)) for token in row])
    if len(nodes) > min(_MAX_TREE_TOKENS, 0.8 * len(rows) * max(map(len, rows))):
        return None
    sees = torch.eye(len(nodes), dtype=torch.bool)
    for (parent, _), node in nodes.items():
        if parent >= 0:
            sees[node] |= sees[parent]
    inputs = {
        "input_ids": torch.tensor([[token for _, token in nodes]]),
        "position_ids": sees.sum(1)[None] - 1,
        "attention_mask": sees[None, None],
    }
    return Layout(inputs, [[(0, node) for node in path] for path in paths])


def _side_by_side(rows: Sequence[list[int]]) -> Layout:
    """Padding comes last, where causal attention cannot see it."""
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    places = [[(number, n) for n in range(len(row))] for number, row in enumerate(rows)]
    return Layout({"input_ids": ids}, places)
