"""A company's metrics: one sample a minute, kept by us and queried through a real Prometheus."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from urllib.parse import urlencode

from pagergym.core.errors import InfrastructureError, ToolError
from pagergym.sandbox.host import Host, HostSpec
from pagergym.systems import clients
from pagergym.systems.company.timeline import Timeline

MAX_SERIES = 400

_PORT = 9090
_START = (
    "setsid prometheus --config.file=/dev/null --storage.tsdb.path=/root/data"
    " --web.enable-remote-write-receiver --query.max-samples=500000 --query.timeout=20s"
    " --query.lookback-delta=90s >/dev/null 2>&1 &"
)
_PUSH = f"promtool push metrics --label job= http://127.0.0.1:{_PORT}/api/v1/write"
_LABEL = r'([a-zA-Z_]\w{0,40})="([\w .:/-]{1,60})"'
_SAMPLE = re.compile(
    rf"^([a-zA-Z_]\w{{0,80}}(?:\{{(?:{_LABEL},?){{1,6}}\}})?) (-?[0-9.e+]{{1,24}})$", re.M | re.A
)


def parse_samples(text: str) -> dict[str, float]:
    """The samples in an exporter's page. Lines that are none are passed over."""
    samples = {}
    for found in _SAMPLE.finditer(text):
        try:
            value = float(found[4])
        except ValueError:
            continue
        name, labels = name_and_labels(found[1])
        pairs = ",".join(f'{label}="{text}"' for label, text in labels.items() if label[0] != "_")
        if math.isfinite(value):
            samples[f"{name}{{{pairs}}}" if pairs else name] = value
    return samples


def name_and_labels(series: str) -> tuple[str, dict[str, str]]:
    """Take apart a name such as `up{host="db1"}`."""
    return series.partition("{")[0], dict(re.findall(_LABEL, series))


class Metrics:
    """Prometheus starts at the first query, on a host of its own that the agent cannot reach."""

    def __init__(self, timeline: Timeline) -> None:
        self.series: dict[str, dict[int, float]] = {}
        """By a name such as `up{host="db1"}`, and then by minute."""
        self._timeline = timeline
        self._host: Host | None = None
        self._sent_until: int | None = None

    def record(self, minute: int, samples: Mapping[str, float]) -> None:
        for name, value in samples.items():
            if name in self.series or len(self.series) < MAX_SERIES:
                self.series.setdefault(name, {})[minute] = float(value)

    def backfill(self, start: int, minute: int) -> None:
        """Give the series that begin at `minute` that same healthy value from `start` on."""
        for name, values in self.series.items():
            if min(values) == minute:
                self.series[name] = dict.fromkeys(range(start, minute), values[minute]) | values

    def query(self, expression: str, minute: int, minutes: int) -> str:
        """The result at `minute`, or at each of the `minutes` before it too."""
        host = self._host or self._start()
        self._send_new_samples(host, minute)
        end = self._timeline.epoch(minute)
        asked = {"query": expression, "start": end - 60 * minutes, "end": end, "step": 60}
        answer = clients.request(host, _PORT, f"/api/v1/query_range?{urlencode(asked)}", seconds=30)
        if not (reply := answer.json):
            raise ToolError(f"Prometheus gave no whole answer ({answer.problem}). Ask for less.")
        if reply["status"] != "success":
            raise ToolError(f"Prometheus: {reply['error']}")
        lines = []
        for found in reply["data"]["result"]:
            name, at = found["metric"].pop("__name__", ""), dict(found["values"])
            labels = ",".join(f'{label}="{value}"' for label, value in found["metric"].items())
            values = (at.get(end - 60 * ago) for ago in range(minutes, -1, -1))
            shown = " ".join(f"{float(value):.10g}" if value else "_" for value in values)
            lines.append(f"{name}{{{labels}}} {shown}")
        span = f"{self._timeline.clock(minute - minutes)} to " if minutes else ""
        return "\n".join([f"{span}{self._timeline.clock(minute)}", *(lines or ["no series"])])

    def close(self) -> None:
        if self._host:
            self._host.close()

    def _send_new_samples(self, host: Host, minute: int) -> None:
        lines = [
            f"{series} {value} {int(self._timeline.epoch(at)) * 1000}\n"
            for series, values in sorted(self.series.items())
            for at, value in values.items()
            if self._sent_until is None or at > self._sent_until
        ]
        self._sent_until = minute
        if lines and not (done := host.run(_PUSH, stdin="".join(lines).encode(), seconds=60)).ok:
            # The agent can change what the fleet exports, so this must not leave it unscored.
            raise ToolError(f"Prometheus refused some of the fleet's metrics: {done.output}")

    def _start(self) -> Host:
        host = self._host = Host(HostSpec("prometheus"))
        host.boot()
        host.run(_START)
        if not host.wait_for(lambda: clients.request(host, _PORT, "/-/ready").ok, 60):
            raise InfrastructureError("Prometheus did not start.")
        return host
