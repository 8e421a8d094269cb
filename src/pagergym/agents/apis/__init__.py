"""The model APIs. Each turns chat messages into its own request, and its answer into a `Reply`."""

from pagergym.agents.apis.anthropic import Messages
from pagergym.agents.apis.base import Api
from pagergym.agents.apis.chat import ChatCompletions
from pagergym.agents.apis.responses import Responses

APIS: dict[str, Api] = {
    "chat": ChatCompletions(),
    "responses": Responses(),
    "anthropic": Messages(),
}

__all__ = ["APIS", "Api"]
