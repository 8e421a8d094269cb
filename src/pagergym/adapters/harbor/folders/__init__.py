"""Tasks whose work ends as a folder of files. One module here presents each kind of world."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

from pagergym.core.episode import Episode
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves

Files = Mapping[str, str]


class Folder(ABC):
    """An episode, for an agent that edits files with tools of its own. Reset the episode first."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode

    @abstractmethod
    def instruction(self, first: Observation) -> str:
        """What the agent is asked to do, given the episode's first observation."""

    @abstractmethod
    def starter(self) -> Files:
        """The files that the agent starts with."""

    @abstractmethod
    def solution(self) -> Files:
        """The whole folder, as the oracle would leave it. It may take steps in the episode."""

    @abstractmethod
    def hand_in(self, files: Files, first: Observation) -> Moves:
        """Play what the agent left through the ordinary tools, whatever it holds."""


def has_folder(env: str) -> bool:
    """Whether the environment's work ends as a folder. The others are exported as live tasks."""
    return env.isidentifier() and find_spec(f"{__name__}.{env}") is not None


def folder_of(episode: Episode) -> Folder:
    """The episode, presented by its environment's module here."""
    kind: type[Folder] = import_module(f"{__name__}.{episode.task.id.env}").FOLDER
    return kind(episode)
