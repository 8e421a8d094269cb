"""A table of aliases that was sorted by one column."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.mail.history import team_table
from pagergym.systems.mail.promises import MISDELIVERED

_TABLE = "config/postfix/teams"
_MESSAGE = "Bring the team addresses up to date"
_UNDO = f"git revert -n $(git log -1 --format=%h {_TABLE})"
_HANDOVERS = (
    r"tickets | sed -nE 's/.* on, (\S+) is read by (\S+), .*/s|^\1 .*|\1  \2|/p'"
    f" | sed -i -f - {_TABLE}"
)


class ShuffledTeams(MailFault):
    """An edit shifts the readers of some team addresses, and their mail goes to other customers.

    Nothing fails. The same commit hands one address over for good reason, so a revert misdelivers
    that one instead. In the twin the edit only misspelt addresses, and their mail is refused until
    it is reverted.
    """

    symptom = "mailboxes"
    pointer = "Since the table of team addresses was edited, mail for some of them is refused."
    advice = ("development", "I edited the team addresses. Revert that, and all will be well.")
    touches = frozenset({"recipients"})
    threatens = (MISDELIVERED,)
    silent = True
    urgency = 3  # until the table is right, reconciling would go by a wrong one
    look = (
        "the last change to team addresses",
        f"git log -1 --format=%s {_TABLE} | grep 'up to date'",
    )

    def strike(self) -> None:
        records = self.company.records
        before = team_table(records.teams)
        handed, *shifted = self.rng.sample(list(records.teams), 5)
        if self.twin:
            table = {
                team.replace(".example", ".exmaple") if team in shifted else team: reader
                for team, reader in records.teams.items()
            }
        else:
            former = records.teams[handed]
            heir = self.rng.choice([a for a in records.accounts if a not in records.teams.values()])
            self.ticket(
                former, f"From now on, {handed} is read by {heir}, and no longer by {former}."
            )
            records.teams[handed] = heir
            readers = [records.teams[team] for team in shifted]
            table = records.teams | dict(zip(shifted, readers[1:] + readers[:1], strict=True))
        self.deploy("development", _MESSAGE, (_TABLE, before, team_table(table)))

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame(_MESSAGE)
        yield from responder.ship("Give each team its own reader", f"{_UNDO}\n{_HANDOVERS}")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ship("Roll back", _UNDO)


FAMILY = family("shuffled-teams", ShuffledTeams)
