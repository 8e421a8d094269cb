"""The host's users and groups."""

from __future__ import annotations

from pagergym.sandbox.archive import File
from pagergym.systems.templates import Files, from_image


def files(user: str, uid: int, title: str, home: str) -> Files:
    """The image's accounts, and one for an application, with a group of the same id."""
    account = f"{user}:x:{uid}:{uid}:{title}:{home}:/usr/sbin/nologin\n"
    return {
        "/etc/passwd": File(from_image("/etc/passwd") + account),
        "/etc/group": File(from_image("/etc/group") + f"{user}:x:{uid}:\n"),
    }
