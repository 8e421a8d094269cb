"""Train a LoRA adapter on live episodes, with PPO."""

from pagergym.cli.commands.train._shared import rl_command
from pagergym.train.config import PpoConfig

command = rl_command("ppo", PpoConfig)
