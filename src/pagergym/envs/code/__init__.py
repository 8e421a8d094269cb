"""`code`: write ops code that works, uses only APIs that exist, and knows its own chances."""

from pagergym.envs.code.environment import CodeEnvironment

ENVIRONMENT = CodeEnvironment()
