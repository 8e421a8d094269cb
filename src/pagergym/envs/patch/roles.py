"""Who has which tools."""

from __future__ import annotations

from pagergym.core.errors import InputError, unknown

SOLO = "agent"

_EVERYONE = ("send_message", "wait")
_READERS = ("list_files", "read_file", *_EVERYONE)
TEAM = {
    "coordinator": ("create_ticket", "escalate", "submit", *_EVERYONE),
    "debugger": ("shell", "search_logs", *_READERS),
    "coder": ("edit_file", "view_diff", "run_tests", "comment_pr", *_READERS),
    "reviewer": ("view_diff", "run_tests", "comment_pr", *_READERS),
    "sre": ("restart_service", "rollback", "search_logs", "create_ticket", *_EVERYONE),
}


def played_roles(team: bool, named: tuple[str, ...] | None) -> tuple[str, ...]:
    """One agent or the whole team. Any other choice is refused."""
    for role in named or ():
        if role not in (SOLO, *TEAM):
            raise InputError(unknown("role", role, (SOLO, *TEAM)))
    if not team and named in (None, (SOLO,)):
        return (SOLO,)
    if named is not None and set(named) != set(TEAM):
        raise InputError(f"A team needs exactly these roles, all played: {', '.join(TEAM)}.")
    return tuple(TEAM)


def may_use(role: str, tool: str) -> bool:
    """Whether the role has the tool."""
    return role == SOLO or tool in TEAM[role]
