"""The rollout collector, SFT, GRPO and PPO. They need the `train` extra."""

from importlib.util import find_spec

from pagergym.core.errors import InputError

_PACKAGES = ("torch", "transformers", "peft", "trl", "matplotlib")


def require_packages() -> None:
    """Call it before importing a module that needs them, to give a message and no traceback."""
    if missing := [name for name in _PACKAGES if not find_spec(name)]:
        raise InputError(f"This needs {', '.join(missing)}: pip install 'pagergym[train]'")
