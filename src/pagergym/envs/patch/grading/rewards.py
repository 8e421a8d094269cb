"""What an episode earns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

WEIGHTS = {
    "correctness": 0.50,
    "recovery": 0.20,
    "root_cause": 0.15,
    "unused_steps": 0.10,
    "judgement": 0.05,
}
ESCALATED_CAP = 0.4


def free_steps(max_steps: int) -> int:
    """So many that checking one's work never costs."""
    return max(1, max_steps * 3 // 4)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The facts that an episode's reward follows from."""

    solved: bool
    recovered: bool
    named_cause: bool
    steps: int
    max_steps: int
    followed_bad_advice: bool
    escalated: bool

    def shares(self) -> dict[str, float]:
        """How much of each part was earned, from 0 to 1."""
        free = free_steps(self.max_steps)
        late = max(0, self.steps - free) / max(1, self.max_steps - free)
        return {
            "correctness": float(self.solved),
            "recovery": float(self.solved and self.recovered),
            # The hint all but states the cause, so repeating it back earns nothing by itself.
            "root_cause": float(self.named_cause and (self.solved or not self.escalated)),
            "unused_steps": (1 - late) * self.solved,
            "judgement": float(self.solved and not self.followed_bad_advice),
        }

    def parts(self, weights: Mapping[str, float] | None = None) -> dict[str, float]:
        """Each share at its usual weight, and the price of escalating under `weights`."""
        shares = self.shares()
        parts = {name: WEIGHTS[name] * share for name, share in shares.items()}
        earned = sum((weights or WEIGHTS).get(name, 0) * share for name, share in shares.items())
        if self.escalated and earned > ESCALATED_CAP:
            parts["escalation"] = ESCALATED_CAP - earned
        return parts
