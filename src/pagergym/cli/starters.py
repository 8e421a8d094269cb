"""What an author of scenarios starts from: a working example, and a JSON Schema."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from pagergym.core.errors import require_known

_PACKAGES = {"incident": "pagergym.envs.incident.stack", "alerts": "pagergym.envs.alerts"}


def starter_of(env: str) -> Path:
    """The folder that `pagergym new` copies."""
    return Path(import_module(_package(env)).__path__[0], "files", "starter")


def schema_of(env: str) -> dict[str, Any]:
    """The JSON Schema of an environment's scenario files."""
    model = import_module(f"{_package(env)}.scenario").Scenario
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}


def _package(env: str) -> str:
    name = require_known("environment with format 2 scenarios", env.strip().lower(), _PACKAGES)
    return _PACKAGES[name]
