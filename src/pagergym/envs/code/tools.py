"""The tools' arguments, and what the agent reads about each tool."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from pagergym.core.tools import Args

_Name = Annotated[str, Field(max_length=500)]
_Files = Annotated[dict[str, str], Field(description="Every file in full, by name.")]


class QueryKb(Args):
    """Search the knowledge base. Returns ranked sections, each with an id that you can cite."""

    claim: str = Field(min_length=1, max_length=2000, description="Words to match, or section ids.")
    top_k: int = Field(default=5, ge=1, le=10)
    required_tags: list[_Name] = Field(
        default=[], max_length=10, description="Such as library, guide or stdlib."
    )


class QueryCluster(Args):
    """Read one cluster of the knowledge base. Without a label, list the clusters."""

    label: _Name | None = None


class Interrogate(Args):
    """Get questions about this brief's edge cases, each with a section worth reading."""


class Refine(Args):
    """Improve files without submitting them. Each round proposes a change, and keeps it if the
    visible checks get better. Returns the best files and their findings. Costs max_iters."""

    files: _Files
    max_iters: int = Field(default=1, ge=1, le=5)


class Submit(Args):
    """Grade your files. Ends the episode if they are accepted; otherwise returns findings. At most
    10 files of 50 KB, with plain lower-case .py names."""

    files: _Files
    confidence: float | None = Field(
        default=None, ge=0, le=1, description="Your chance of being accepted. 0.5 if left out."
    )
    citations: list[_Name] = Field(
        default=[], max_length=50, description="Ids of sections that document what your code calls."
    )


class GetAudit(Args):
    """Show this episode's ledger: actions, citations, grounding, confidence and scores. Free, up
    to 5 times."""
