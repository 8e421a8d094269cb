"""The shop that the agent is paged for, and how we watch it from outside."""
