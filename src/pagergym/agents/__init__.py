"""Scripted baselines and the LLM agent."""
