"""A SkyRL-Gym environment. Importing this module registers it as `pagergym`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from pagergym.adapters import extras as optional
from pagergym.adapters import solo
from pagergym.agents import chat
from pagergym.agents.parsing import actions_from_text
from pagergym.core.errors import EpisodeError, InfrastructureError, InputError
from pagergym.core.messages import Observation

with optional.importing("skyrl"):
    import skyrl_gym
    from omegaconf import OmegaConf
    from skyrl_gym.envs.base_text_env import BaseTextEnv

NAME = "pagergym"


class PagergymEnv(BaseTextEnv):
    """One episode. Tool calls are JSON in the reply, so any chat template will do.

    `extras` is a row of the dataset, with a `task`. `env_config` may hold `server`, and
    `overrides` for `make`. SkyRL cannot say "unscored", so that raises `InfrastructureError`.
    """

    def __init__(self, env_config: Any = None, extras: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        row, config = extras or {}, _plain(env_config)
        if not row.get("task"):
            raise InputError("Each row of the dataset needs a `task`. `dataset_rows` makes them.")
        self.turns = 0
        self.max_turns = row.get("max_turns")
        self._episode = solo.make_solo(
            row["task"], config.get("server"), config.get("overrides") or {}
        )

    def init(self, prompt: Any) -> tuple[list[chat.ChatMessage], dict[str, Any]]:
        """Start the episode. Its briefing takes the place of the dataset's prompt."""
        first = self._scored(self._episode.reset())
        return chat.chat_messages(first, (), native=False), {}

    def step(self, action: str) -> dict[str, Any]:
        """Run the calls in a reply. At `max_turns`, the work is graded as it stands."""
        episode = self._episode
        if episode.done:
            raise EpisodeError("This episode is over.")
        self.turns += 1
        calls = actions_from_text(action)
        seen = [self._scored(episode.step(call)) for call in calls if not episode.done]
        if not episode.done and self.max_turns and self.turns >= self.max_turns:
            seen.append(self._scored(episode.finish()))
        text = "\n\n".join(map(chat.observation_text, seen))
        return {
            "observations": [] if episode.done else [{"role": "user", "content": text}],
            "reward": sum(each.reward or 0.0 for each in seen),
            "done": episode.done,
            "metadata": {"grade": episode.grade.model_dump(mode="json")} if episode.grade else {},
        }

    def get_metrics(self) -> dict[str, float]:
        """`graded` is 0 if SkyRL cut the episode off, as it does when the context is full."""
        grade = self._episode.grade
        return {
            "graded": float(grade is not None),
            "solved": float(bool(grade and grade.solved)),
            "violated": float(bool(grade and grade.violations)),
        }

    def close(self) -> None:
        """Free the sandbox."""
        self._episode.close()

    def _scored(self, seen: Observation) -> Observation:
        if seen.grade and seen.grade.unscored:
            self.close()
            raise InfrastructureError(f"The episode is unscored: {seen.grade.unscored}")
        return seen


def dataset_rows(tasks: Iterable[str]) -> list[dict[str, Any]]:
    """A row of SkyRL's dataset for each task id. The prompt is a placeholder."""
    prompt = [{"role": "user", "content": "You are on call."}]
    return [{"prompt": prompt, "env_class": NAME, "task": task} for task in tasks]


def _plain(config: Any) -> dict[str, Any]:
    """SkyRL passes its settings as OmegaConf's or as a dataclass."""
    settings: Any = OmegaConf.to_container(OmegaConf.create(config or {}), resolve=True)
    return dict(settings)


if NAME not in skyrl_gym.registry:
    skyrl_gym.register(NAME, f"{__name__}:PagergymEnv")
