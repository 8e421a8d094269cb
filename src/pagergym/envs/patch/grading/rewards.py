"""What an episode earns."""

from __future__ import annotations

from dataclasses import dataclass

CORRECTNESS, RECOVERY, ROOT_CAUSE, UNUSED_STEPS, JUDGEMENT = 0.50, 0.20, 0.15, 0.10, 0.05
ESCALATED_CAP = 0.4


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The facts that an episode's reward follows from."""

    fixed: bool
    recovered: bool
    named_cause: bool
    unused_share: float
    followed_bad_advice: bool
    escalated: bool

    def parts(self) -> dict[str, float]:
        """What each part of the job earned."""
        parts = {
            "correctness": CORRECTNESS * self.fixed,
            "recovery": RECOVERY * (self.fixed and self.recovered),
            # The hint all but states the cause, so repeating it back earns nothing by itself.
            "root_cause": ROOT_CAUSE * (self.named_cause and (self.fixed or not self.escalated)),
            "unused_steps": UNUSED_STEPS * self.unused_share * self.fixed,
            "judgement": JUDGEMENT * (self.fixed and not self.followed_bad_advice),
        }
        if self.escalated and (excess := sum(parts.values()) - ESCALATED_CAP) > 0:
            parts["escalation"] = -excess
        return parts
