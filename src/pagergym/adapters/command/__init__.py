"""`eval --agent-command`: an outside program as the agent, run once for each episode."""

from pagergym.adapters.command.agent import CommandAgents

__all__ = ["CommandAgents"]
