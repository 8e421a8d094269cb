"""Fresh hosts on which to see what the fault did to customers, and to try a runbook's script."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.task import IncidentTask
from pagergym.systems.shop.customer import Customer

FIRES, QUIET = 1, 0
SCRIPT_SECONDS = 15

_RUN_SCRIPT = "cat > /run/check.sh && bash /run/check.sh < /dev/null"


class Trials:
    """Every host has harmless edits of its own, and none runs a script twice."""

    def __init__(self, task: IncidentTask) -> None:
        self._task = task
        self._twin: IncidentDeployment | None = None

    def failing_functions(self) -> list[str]:
        """Call it before `script_flaw`, which uses the same host and lets the agent's code in."""
        self._twin = self._stage(self._task.faults)
        return self._visit(self._twin)

    def script_flaw(self, script: str) -> str | None:
        """Why the script earns nothing, or None."""
        task, lookalike = self._task, self._task.lookalike()
        named = f", in {lookalike.culprits[0]}" if task.id.split == "train" else ""
        for faults, expected, flaw in (
            (task.faults, FIRES, "it did not exit 1 under this fault"),
            ((), QUIET, "it did not exit 0 on a healthy host"),
            ((lookalike,), QUIET, f"it did not exit 0 under a different fault{named}"),
        ):
            deployment, visited, self._twin = self._twin, self._twin is not None, None
            with closing(deployment or self._stage(faults)) as deployment:
                if not visited:  # or traces of the visit would tell the hosts apart
                    self._visit(deployment)
                host = deployment.host
                done = host.run(_RUN_SCRIPT, stdin=script.encode(), seconds=SCRIPT_SECONDS)
            if done.exit_code != expected:
                return flaw
        return None

    def close(self) -> None:
        if self._twin:
            self._twin.close()

    def _stage(self, faults: Sequence[Fault]) -> IncidentDeployment:
        deployment = IncidentDeployment(self._task, faults, edited=True).start()
        deployment.host.thaw()
        return deployment

    def _visit(self, deployment: IncidentDeployment) -> list[str]:
        return list(Customer(deployment, seconds=3, wait_seconds=1).failures())
