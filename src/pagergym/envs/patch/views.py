"""The incident as text for the agent, and as panels for a person."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pagergym.core.panels import Diff, Lanes, Note, Panel, Series, Span
from pagergym.envs.patch.chat import Post
from pagergym.envs.patch.deployment.monitor import SERVICES, Reading
from pagergym.envs.patch.tools import Record

RECOVERED = "The fix is deployed, and the shop has recovered."
NOT_RECOVERED = "The fix works, but it is not deployed here, or the shop has not recovered."

_PRESSURES = ("low", "rising", "high", "critical")


def pressure(troubled_steps: int, max_steps: int) -> str:
    """It follows how much of the budget has passed since the shop was last healthy."""
    return _PRESSURES[min(3, -(-3 * troubled_steps // max_steps))]


def dashboard(status: Mapping[str, Any]) -> str:
    """The text that ends each observation."""
    metrics = ", ".join(f"{name} {value:g}" for name, value in status["metrics"].items())
    services = ", ".join(
        f"{name} {use['cpu_ms']}/{use['memory_mb']}" for name, use in status["services"].items()
    )
    lines = [
        f"== Pressure: {status['pressure']} ==",
        f"Traffic: {metrics}",
        f"CPU ms/memory MB: {services}",
        *([f"ALERT {alert}" for alert in status["alerts"]] or ["No alert is firing."]),
        "Recent logs:",
        *(f"  {line}" for line in status["logs"]),
    ]
    for label, key in (("Changed files", "changed"), ("Running older code", "stale_services")):
        if status[key]:
            lines.append(f"{label}: {', '.join(status[key])}")
    for post in status["messages"]:
        text = post["text"].replace("\n", "\n    ")  # so that no role can forge a line of ours
        lines.append(f"Message from {post['from']}: {text}")
    return "\n".join(lines)


def comparison(first: Reading, last: Reading) -> list[str]:
    """Each figure at the page and at the end."""
    after = last.overview
    return [f"  {name}: {value:g} -> {after[name]:g}" for name, value in first.overview.items()]


def panels(
    readings: Sequence[Reading],
    record: Record,
    roles: Sequence[str],
    posts: Sequence[Post],
    diffs: dict[str, str],
) -> list[Panel]:
    """The charts, the patch and the chat, for the console."""

    def series(title: str, unit: str, of: Callable[[Reading], Mapping[str, float]]) -> Series:
        lines: dict[str, list[tuple[float, float]]] = {}
        for step, reading in enumerate(readings):
            for name, value in of(reading).items():
                lines.setdefault(name, []).append((step, round(value, 1)))
        return Series(title=title, unit=unit, lines=lines)

    def overview(*names: str) -> Callable[[Reading], Mapping[str, float]]:
        return lambda reading: {name: reading.overview[name] for name in names}

    lanes: dict[str, list[Span]] = {role: [] for role in roles}
    for step, role, tool, worked in record.calls:
        if tool != "wait":
            span = Span(start=step, end=step + 1, label=tool, tone="plain" if worked else "bad")
            lanes[role].append(span)
    chat = "\n".join(f"step {post.step}, {post.sender}: {post.text}" for post in posts)
    tickets = [Note(title="Tickets", text="\n\n".join(record.tickets))] if record.tickets else []
    return [
        series("Errors", "%", overview("error_percent")),
        series("Latency", "requests", _slow_requests),
        series("CPU in each burst", "ms", lambda reading: reading.cpu_ms),
        series("Memory", "MB", lambda reading: reading.memory_mb),
        series("Gauges", "", lambda reading: reading.gauges),
        Lanes(title="Who did what", lanes=lanes),
        Diff(title="The patch", files=diffs),
        Note(title="Chat", text=chat),
        *tickets,
    ]


def _slow_requests(reading: Reading) -> dict[str, float]:
    """Counts, because a chart of milliseconds would show a restart's cold start as a relapse."""
    limits = {"over 75 ms": 75, "over 0.5 s": 500, "over 2 s": 2000}
    return {name: sum(wait > ms for wait in reading.waits_ms) for name, ms in limits.items()}


def service_use(reading: Reading) -> dict[str, dict[str, int]]:
    """Each service's CPU time and memory."""
    return {
        name: {"cpu_ms": round(reading.cpu_ms[name]), "memory_mb": round(reading.memory_mb[name])}
        for name in SERVICES
    }
