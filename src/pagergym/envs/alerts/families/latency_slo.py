"""The latency alerts misread their histograms.

The tempting fix drops the buckets for mean latency, which hides the tail that users feel.
"""

from __future__ import annotations

from dataclasses import replace

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.family import AlertsFamily


def _is_about_latency(fault: Fault) -> bool:
    return fault.standard is not None and fault.standard.topic == "latency"


def _alert_on_the_mean(company: Company, fault: Fault, draft: Draft) -> None:
    if standard := fault.standard:
        seconds, requests = (
            f"sum {standard.by} (rate({company.metrics.latency}_{part}{{{standard.only}}}[5m]))"
            for part in ("sum", "count")
        )
        expr = f"{seconds} / {requests} > {standard.service.latency_limit:g}"
        draft.rules[standard.name][-1] = replace(standard.rules()[-1], expr=expr)


FAMILY = AlertsFamily(
    name="latency-slo",
    summary="Repair the quantiles and latency burn rates that are built on histograms.",
    defects=(
        *("lost-le", "wrong-bucket", "wrong-quantile", "raw-counter", "threshold-times-100"),
        *("threshold-over-100", "no-traffic-floor", "misspelt-record", "window-too-short"),
        *("long-window-only", "short-window-only"),
    ),
    suits=_is_about_latency,
    wrong_fix=_alert_on_the_mean,
)
