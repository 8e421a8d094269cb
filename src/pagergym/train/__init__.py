"""The rollout collector, SFT, GRPO and PPO. They need the `train` extra."""

from pagergym.adapters import extras

_PACKAGES = ("torch", "transformers", "peft", "trl", "matplotlib")


def require_packages() -> None:
    """Call it before importing a module that needs them, to give a message and no traceback."""
    for name in _PACKAGES:
        extras.require(name, "train")
