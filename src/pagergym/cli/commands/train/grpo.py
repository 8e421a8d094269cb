"""Train a LoRA adapter on live episodes, with GRPO."""

from pagergym.cli.commands.train._shared import rl_command
from pagergym.train.config import GrpoConfig

command = rl_command("grpo", GrpoConfig)
