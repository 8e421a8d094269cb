"""The agent that plays one training episode, and keeps its tokens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from pagergym.adapters.chat_format import ChatFormat
from pagergym.agents import chat
from pagergym.agents.parsing import actions_from_text
from pagergym.core.errors import InputError
from pagergym.core.messages import Action, Observation
from pagergym.core.rollout import Step
from pagergym.train.sampling import Request, Sample
from pagergym.train.trajectory import Trajectory


@dataclass
class Player:
    """Asks for each reply's tokens, and adds them to the trajectory."""

    trajectory: Trajectory
    format: ChatFormat
    ask: Callable[[Request], Sample]
    seed: str
    number: int
    max_tokens: int
    max_length: int
    _first: Observation | None = None
    _turn: chat.Turn = field(default_factory=lambda: chat.Turn([]))

    def watch(self, step: Step) -> None:
        """Hear a step's result and its reward."""
        seen = step.observation
        if self._first is None:
            self._first = seen
        elif seen.role != self._first.role:
            raise InputError(
                "Training plays one role in an episode. Name one in `roles`; scripts or teammates "
                "play the rest."
            )
        elif self.trajectory.turns:
            self.trajectory.turns[-1].reward += seen.reward or 0.0
        if step.action:
            self._turn.results.append(seen)
            self.trajectory.actions += 1
            self.trajectory.invalid_actions += step.action.malformed is not None

    def act(self, observation: Observation) -> Action | None:
        """The next call of the last reply, or else the first of a new one."""
        if len(self._turn.results) == len(self._turn.actions) and not self._speak():
            return None
        return self._turn.actions[len(self._turn.results)]

    def _speak(self) -> bool:
        """Sample the next reply. A full context ends the episode, which is graded as it stands."""
        trajectory = self.trajectory
        given = self._news()
        room = self.max_length - len(trajectory.ids) - len(given)
        if room < 1 and not trajectory.turns:
            raise InputError(
                f"The briefing of {trajectory.task} takes {len(given)} tokens, and max_length or "
                f"the model's context allows {self.max_length}."
            )
        if room < 1:
            trajectory.out_of_room = True
            return False
        prompt, turn = (*trajectory.ids, *given), len(trajectory.turns)
        seed = f"{self.seed}/{self.number}/{turn}"
        sample = self.ask(Request(prompt, min(room, self.max_tokens), seed, self.number, turn))
        trajectory.add_turn(given, sample.ids, sample.logprobs)
        self._turn = chat.Turn(actions_from_text(self.format.decode(sample.ids)))
        return True

    def _news(self) -> list[int]:
        first = self._first
        assert first is not None
        opening = chat.chat_messages(first, [], native=True)
        if not self.trajectory.turns:
            return self.format.prompt(opening, chat.tool_definitions(first.tools or ()))
        turn = chat.announcing_tools(self._turn)
        results = chat.chat_messages(first, [turn], native=True)[len(opening) + 1 :]
        return self.format.bridge(results, self.trajectory.ids[-1])
