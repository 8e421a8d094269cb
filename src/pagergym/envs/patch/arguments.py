"""The tools' arguments. Each docstring is what the agent reads."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from pagergym.core.tools import Args
from pagergym.envs.patch.family import Kind

Path = Annotated[str, Field(min_length=1, max_length=200)]
Log = Literal["api", "payments", "worker", "postgresql", "redis", "nginx", "gateway", "monitoring"]
Words = Annotated[str, Field(min_length=1, max_length=4000)]


class Shell(Args):
    """Run a bash command as root on the production host, from the checkout."""

    command: str


class ListFiles(Args):
    """List the checkout's files."""


class ReadFile(Args):
    """Read a file of the checkout."""

    path: Path


class EditFile(Args):
    """Replace the text `old`, which must occur once, with `new`. Without `old`, write the whole
    file. The running services are unchanged until they restart."""

    path: Path
    old: str = ""
    new: str = Field(max_length=500_000)


class ViewDiff(Args):
    """Show the pull request: all changes to the checkout since the page, and the comments."""


class SearchLogs(Args):
    """Show the last lines of each log that contain `text`, in any letter case."""

    text: str = Field(default="", max_length=200)
    service: Log | None = None
    limit: int = Field(default=15, ge=1, le=200)


class RunTests(Args):
    """Run the checkout's own tests on the code as it stands, deployed or not."""


class RestartService(Args):
    """Restart a service, which deploys the edits to its code. `app` is the first three."""

    service: Literal["api", "payments", "worker", "app", "postgresql", "redis", "nginx"]


class Rollback(Args):
    """Move the checkout back by one commit, dropping any edits, and restart the app."""


class SendMessage(Args):
    """Post in the incident's channel, to everyone or to one role."""

    text: Words
    to: str | None = Field(default=None, max_length=40)


class CreateTicket(Args):
    """File a ticket for follow-up work. It is announced in the channel."""

    title: str = Field(min_length=1, max_length=200)
    body: str = Field(default="", max_length=4000)


class CommentPr(Args):
    """Comment on the pull request. A reviewer may approve it, or withdraw an approval."""

    text: Words
    approve: bool | None = None


class Escalate(Args):
    """Wake a senior engineer for a real hint. It caps the reward at 0.4, and the root cause then
    pays only with a fix."""


class Wait(Args):
    """Let one burst of traffic pass."""


class Submit(Args):
    """End the incident with the checkout as it stands. Name the root cause of the page: one file in
    which the bug was, and its kind."""

    file: Path
    kind: Kind
