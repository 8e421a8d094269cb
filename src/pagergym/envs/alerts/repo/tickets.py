"""Put faults into words, more sparingly the harder the tier."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from pagergym.envs.alerts.company.timeline import Timeline
from pagergym.envs.alerts.defects import Fault
from pagergym.envs.alerts.defects.rules import SYMPTOMS
from pagergym.envs.alerts.family import Tier
from pagergym.envs.alerts.standards import Standard
from pagergym.systems.monitoring.rule import duration

_SITUATIONS = {
    "outage": "{trouble}",
    "restart": "{trouble}, and an instance had just restarted",
    "vanished": "all its targets were gone from service discovery",
    "calm": "nothing was wrong",
    "spikes": "there was nothing worse than a brief blip",
    "flapping": "scrapes failed on and off, never for long",
    "quiet-hours": "there was hardly any traffic, and a few of the requests went badly",
    "client-errors": "a crawler was collecting 404s, and nothing else was wrong",
    "others": "other services were in trouble, and this one was healthy",
    "deploy": "an instance had restarted for a routine deploy, and nothing was wrong",
    "recovery": "it had just recovered from an incident",
}
_BAD_ADVICE = {
    "missed": "Could we just drop its `for`? Blips should still notify nobody, mind.",
    "noise": "Please just give it `for: 1h`. Real trouble must still reach us as soon as ever.",
    "lingers": "Maybe delete it? We would still need the alerts that the conventions promise.",
}
_WITHDRAWN = (
    "Please triple the limit, so that this stops. Added by the service's owner: I have read the "
    "data, and the trouble was real. The catalogue's limit stands.",
    "Please remove that alert. Added later by the reporter: sorry, I was thinking of staging, "
    "whose rules are not in this repo. In production it did just what it should.",
    "Please give it `for: 1h` during the migration, but only once the catalogue lists a migration "
    "for this service. Until then nothing should change.",
)


@dataclass(frozen=True)
class Ticket:
    """One item of the queue."""

    id: str
    text: str
    fault: Fault | None = None
    """Without one, the ticket asks for a change that should not be made."""
    standard: Standard | None = None
    incident: Timeline | None = None
    postmortem: str = ""
    """The story, if the text leaves it to a postmortem."""

    @property
    def weight(self) -> int:
        return self.fault.weight if self.fault else 2

    @property
    def priority(self) -> str:
        return f"P{4 - self.weight}"


def write_ticket(key: str, fault: Fault, tier: Tier, postmortems: bool, rng: Random) -> Ticket:
    """The ticket about a fault."""
    standard = fault.standard
    if standard is None:
        spelt_out = tier.wording in ("spelt-out", "named")
        return Ticket(key, f"{fault.symptom} {fault.remedy}" if spelt_out else fault.symptom, fault)

    incident = standard.incident(rng, fault.scene)
    notice = "page" if standard.pages else "ticket"
    symptom = SYMPTOMS[fault.symptom].format(notice=notice, topic=standard.topic)
    story, postmortem = f"{_situation(standard, incident)} {symptom}", ""
    if postmortems and fault.symptom in ("missed", "severity"):
        story, postmortem = f"Follow up on postmortems/{key}.md ({standard.service.name}).", story
    remedy = "" if tier.wording == "symptom" else fault.remedy
    text = " ".join(filter(None, (story, remedy, _wanted(standard, fault, tier, rng))))
    return Ticket(key, text, fault, standard, incident, postmortem)


def write_bad_request(key: str, standard: Standard, variant: int, rng: Random) -> Ticket:
    """A ticket that needs no change."""
    incident = standard.incident(rng, "outage")
    notice = "page" if standard.pages else "ticket"
    text = (
        f"On {standard.service.name}, {_when(incident)}, we got a {notice} about {standard.topic}. "
        f"{_WITHDRAWN[variant % len(_WITHDRAWN)]}"
    )
    return Ticket(key, text, None, standard, incident)


def _wanted(standard: Standard, fault: Fault, tier: Tier, rng: Random) -> str:
    if tier.wording == "spelt-out":
        return _in_full(standard)
    if tier.wording == "named":
        return f"{standard.name} must work as CONVENTIONS.md and the catalogue say."
    if tier.wording == "outcome":
        return f"Its alerting on {standard.topic} must meet the conventions."
    return _BAD_ADVICE.get(fault.symptom, "") if rng.random() < 0.4 else ""


def _in_full(standard: Standard) -> str:
    labels = ", ".join(f'{name}="{value}"' for name, value in standard.labels.items())
    records = " and ".join(standard.records())
    return (
        f"{standard.name} must fire once this has held for {duration(standard.hold)}: "
        f"{standard.condition()}. Its labels are {labels}."
        + (f" It needs {records} to be recorded." if records else "")
    )


def _situation(standard: Standard, incident: Timeline) -> str:
    situation = _SITUATIONS[incident.scenes[-2].name].format(trouble=standard.trouble)
    return f"On {standard.service.name}, {_when(incident)}, {situation}."


def _when(incident: Timeline) -> str:
    _, times = list(incident.spans())[-2]
    return f"from minute {times.start} to {times.stop} of the incident data"
