"""PPO's arithmetic. One action is one reply: values and advantages belong to turns."""

from __future__ import annotations

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import layer_norm
from torch.nn.utils import clip_grad_norm_

from pagergym.train import processes, scoring
from pagergym.train.config import PpoConfig
from pagergym.train.trajectory import Trajectory


def gae(rewards: Sequence[float], values: Sequence[float], gamma: float, lam: float) -> list[float]:
    """Each turn's advantage. Every episode ends in a grade, so nothing follows its last turn."""
    advantages = []
    advantage = next_value = 0.0
    for reward, value in zip(reversed(rewards), reversed(values), strict=True):
        advantage = reward + gamma * next_value - value + gamma * lam * advantage
        advantages.append(advantage)
        next_value = value
    return advantages[::-1]


def clipped_loss(ratio: Any, advantages: Any, clip: float) -> Any:
    """PPO's surrogate loss for each token."""
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


@dataclass
class _Experience:
    trajectory: Trajectory
    logprobs: Any
    reference_logprobs: Any
    advantages: Any
    returns: Any


class ActorCritic:
    """The adapter is the policy, and its weights at the start are the reference."""

    def __init__(self, model: Any, config: PpoConfig) -> None:
        self.model = model
        self._config = config
        self._weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        self._reference = {name: w.detach().clone() for name, w in self._weights.items()}
        width = model.get_output_embeddings().in_features
        self._value_head = torch.nn.Linear(width, 1, device=model.device)
        for weight in self._value_head.parameters():
            torch.nn.init.zeros_(weight)
        self._optimizer = torch.optim.Adam(
            [
                {"params": list(self._weights.values()), "lr": config.learning_rate},
                {"params": list(self._value_head.parameters()), "lr": config.value_learning_rate},
            ],
            betas=(config.momentum, 0.999),
        )

    def update(self, trajectories: Sequence[Trajectory], rng: random.Random) -> dict[str, float]:
        """Learn from one batch of scored episodes, and return the mean of each statistic."""
        batch = self._experience(trajectories)
        parts = min(self._config.minibatches, len(batch))
        found = []
        self.model.train()
        for _ in range(self._config.epochs):
            rng.shuffle(batch)
            found += [self._descend(batch[part::parts]) for part in range(parts)]
        self.model.eval()
        return {name: statistics.fmean(step[name] for step in found) for name in found[0]}

    def score(self, trajectories: Sequence[Trajectory]) -> list[tuple[Any, Any, Any]]:
        """For each episode: its sampled tokens' log-probabilities and entropies, and its values."""
        masks = [trajectory.mask for trajectory in trajectories]
        rows = [trajectory.ids for trajectory in trajectories]
        scores = scoring.score(self.model, rows, masks, self._config.temperature)
        lengths = [turn.end - turn.start for played in trajectories for turn in played.turns]
        states = torch.stack([reply[0] for reply in scores.states.split(lengths)]).float()
        values = self._value_head(layer_norm(states, states.shape[1:]))[:, 0]
        tokens = [sum(mask) for mask in masks]
        turns = [len(trajectory.turns) for trajectory in trajectories]
        parts = scores.logprobs.split(tokens), scores.entropies.split(tokens), values.split(turns)
        return list(zip(*parts, strict=True))

    def state(self) -> dict[str, Any]:
        """What a checkpoint needs beside the adapter."""
        return {"value": self._value_head.state_dict(), "optimizer": self._optimizer.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up what `state` gave."""
        self._value_head.load_state_dict(state["value"])
        self._optimizer.load_state_dict(state["optimizer"])

    def _experience(self, trajectories: Sequence[Trajectory]) -> list[_Experience]:
        found = processes.gather(lambda: self._appraise(processes.share(trajectories)))
        batch = [
            _Experience(played, *(part.to(self.model.device) for part in parts))
            for played, parts in zip(trajectories, found, strict=True)
        ]
        every = torch.cat([experience.advantages for experience in batch])
        if len(every) > 1:
            for experience in batch:
                # The floor keeps the critic's small errors small once all rewards are equal.
                experience.advantages = (experience.advantages - every.mean()) / (every.std() + 0.1)
        return batch

    def _appraise(self, trajectories: Sequence[Trajectory]) -> Iterator[list[Any]]:
        """The tensors of each episode's `_Experience`."""
        config = self._config
        for chunk in self._micro_batches(trajectories):
            with torch.no_grad():
                scores = self.score(chunk)
                with self._as_reference():
                    references = [logprobs for logprobs, *_ in self.score(chunk)]
            for played, (logprobs, _, values), reference in zip(
                chunk, scores, references, strict=True
            ):
                rewards = [turn.reward for turn in played.turns]
                gains = values.new_tensor(
                    gae(rewards, values.tolist(), config.gamma, config.gae_lambda)
                )
                yield [part.cpu() for part in (logprobs, reference, gains, values + gains)]

    def _descend(self, minibatch: Sequence[_Experience]) -> dict[str, float]:
        config = self._config
        tokens = sum(len(experience.logprobs) for experience in minibatch)
        turns = sum(len(experience.returns) for experience in minibatch)
        measured: list[tuple[str, float]] = []
        for chunk in self._micro_batches(processes.share(minibatch)):
            scores = self.score([experience.trajectory for experience in chunk])
            logprobs, entropies, values = (torch.cat(part) for part in zip(*scores, strict=True))
            ratio = (logprobs - torch.cat([old.logprobs for old in chunk])).exp()
            drift = torch.cat([old.reference_logprobs for old in chunk]) - logprobs
            advantages = torch.cat([_advantage_by_token(old) for old in chunk])
            errors = values - torch.cat([old.returns for old in chunk])
            terms = {
                "policy_loss": clipped_loss(ratio, advantages, config.clip).sum() / tokens,
                "value_loss": errors.square().sum() / turns,
                "kl": (drift.exp() - drift - 1).sum() / tokens,
                "entropy": entropies.sum() / tokens,
                "clipped": ((ratio - 1).abs() > config.clip).sum() / tokens,
            }
            penalties = config.value_coef * terms["value_loss"] + config.kl_coef * terms["kl"]
            if config.entropy_coef:  # its gradient spans the vocabulary, which is slow
                penalties -= config.entropy_coef * terms["entropy"]
            terms["loss"] = terms["policy_loss"] + penalties
            terms["loss"].backward()
            measured += [(name, term.item()) for name, term in terms.items()]
        processes.add_up_gradients([*self._weights.values(), *self._value_head.parameters()])
        totals: dict[str, float] = defaultdict(float)
        for name, value in processes.gather(lambda: measured):
            totals[name] += value
        totals["grad_norm"] = clip_grad_norm_(self._weights.values(), 1.0).item()
        if math.isfinite(totals["grad_norm"]):  # one NaN would spoil the weights and the checkpoint
            self._optimizer.step()
        self._optimizer.zero_grad()
        return totals

    @contextmanager
    def _as_reference(self) -> Iterator[None]:
        def swap() -> None:
            for name, weight in self._weights.items():
                weight.data, self._reference[name] = self._reference[name], weight.data

        swap()
        try:
            yield
        finally:
            swap()

    def _micro_batches(self, items: Sequence[Any]) -> list[Sequence[Any]]:
        size = self._config.micro_batch
        return [items[start : start + size] for start in range(0, len(items), size)]


def _advantage_by_token(experience: _Experience) -> Any:
    lengths = [turn.end - turn.start for turn in experience.trajectory.turns]
    advantages = experience.advantages
    return advantages.repeat_interleave(torch.tensor(lengths, device=advantages.device))
