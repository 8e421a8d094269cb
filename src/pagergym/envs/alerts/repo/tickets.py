"""Put faults into words, more sparingly the harder the tier."""

from __future__ import annotations

import re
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
    "error-free": "it was serving a little traffic",
    "recovery": "it had just recovered from an incident",
}
_REPORTS = {
    "missed": "The team says that {trouble}, and that the {notice} was late or never came.",
    "noise": "The team got a {notice} about {topic}, and says that nothing called for it.",
    "severity": "The team heard about {topic} as a {other}, and says that it should be a {notice}.",
}
"""Where tickets give only symptoms. The words are the same whether the team is right or not."""
_DEGREE = re.compile(r"\b(well|far) ")
"""A report may be about a near miss, so it does not say by how much a limit was passed."""
_HUNCHES = {
    ("missed", "the job queue"): "They suggest adding up the instances.",
    ("noise", "the job queue"): "They suggest taking the largest instance.",
    ("noise", "latency"): "They think that the number is a thousand times too large.",
    ("noise", "errors"): "They suggest a higher traffic floor.",
    ("noise", "failed jobs"): "They suggest doubling the threshold.",
    ("missed", "failed jobs"): "They suggest halving the threshold.",
    ("noise", "connection pools"): "They suggest counting only one of the instance's series.",
    ("missed", ""): "Could we just drop its `for`?",
    ("noise", ""): "Please just give it `for: 1h`.",
    ("lingers", ""): "Maybe delete it?",
}


@dataclass(frozen=True)
class Ticket:
    """One item of the queue."""

    id: str
    text: str
    weight: int
    fault: Fault | None = None
    """Without one, the ticket asks for a change that should not be made."""
    standard: Standard | None = None
    incident: Timeline | None = None
    postmortem: str = ""
    """The story, if the text leaves it to a postmortem."""

    @property
    def priority(self) -> str:
        return f"P{4 - self.weight}"


def write_ticket(key: str, fault: Fault, tier: Tier, postmortems: bool, rng: Random) -> Ticket:
    """The ticket about a fault, or about a complaint: a fault with no defect."""
    standard, real = fault.standard, fault if fault.defect else None
    if standard is None:
        spelt_out = tier.wording in ("spelt-out", "named")
        text = f"{fault.symptom} {fault.remedy}" if spelt_out else fault.symptom
        return Ticket(key, text, fault.weight, real)

    incident = standard.incident(rng, fault.phase)
    story, postmortem = _story(standard, fault, tier, incident), ""
    if postmortems and fault.symptom == "missed":
        story, postmortem = f"Follow up on postmortems/{key}.md ({standard.service.name}).", story
    remedy = "" if tier.wording == "symptom" else fault.remedy
    text = " ".join(filter(None, (story, remedy, _wanted(standard, fault, tier, rng))))
    return Ticket(key, text, fault.weight, real, standard, incident, postmortem)


def _story(standard: Standard, fault: Fault, tier: Tier, incident: Timeline) -> str:
    times = dict(incident.spans())[fault.phase]
    where = f"On {standard.service.name}, from minute {times.start} to {times.stop}"
    # A complaint about an alert's severity asks for the one that it does not have.
    wants_page = standard.pages == bool(fault.defect or fault.symptom != "severity")
    notice, other = ("page", "ticket") if wants_page else ("ticket", "page")
    words = {"notice": notice, "other": other, "topic": standard.topic, "trouble": standard.trouble}
    if tier.wording == "symptom" and fault.symptom in _REPORTS:
        report = _DEGREE.sub("", _REPORTS[fault.symptom].format(**words))
        # How long a phase lasts would say which it is, and so whether the team is right.
        middle = times[len(times) // 2]
        return f"On {standard.service.name}, around minute {middle} of the incident data. {report}"
    story = f"{_SITUATIONS[fault.phase]}. {SYMPTOMS[fault.symptom]}".format(**words)
    return f"{where} of the incident data, {story}"


def _wanted(standard: Standard, fault: Fault, tier: Tier, rng: Random) -> str:
    if tier.wording == "spelt-out":
        return _in_full(standard)
    if tier.wording == "named":
        return f"{standard.name} must work as CONVENTIONS.md and the catalogue say."
    if tier.wording == "outcome":
        return f"Its alerting on {standard.topic} must meet the conventions."
    hunch = _HUNCHES.get((fault.symptom, standard.topic)) or _HUNCHES.get((fault.symptom, ""), "")
    return hunch if rng.random() < 0.5 else ""


def _in_full(standard: Standard) -> str:
    labels = ", ".join(f'{name}="{value}"' for name, value in standard.labels.items())
    records = " and ".join(standard.records())
    return (
        f"{standard.name} must fire once this has held for {duration(standard.hold)}: "
        f"{standard.condition()}. Its labels are {labels}."
        + (f" It needs {records} to be recorded." if records else "")
    )
