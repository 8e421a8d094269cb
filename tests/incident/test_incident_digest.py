"""A task id always holds the same task."""

import subprocess
import sys

from pagergym.envs import registry

DIGEST = """
import hashlib, time
time.time = lambda: 1_800_000_000.0
from pagergym.envs import registry
from pagergym.envs.incident import prompts
from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.drill.world import DrillHost
from pagergym.envs.incident.task import IncidentTask

digest, families = hashlib.sha256(), registry.families("incident")
for name in families:
    for tier in families[name].tiers:
        if tier == "drill":
            host = DrillHost(registry.resolve(f"incident/{name}/{tier}/public/0").id)
            digest.update(repr([host.drill.page, host.layout()]).encode())
            continue
        task = IncidentTask.draw(registry.resolve(f"incident/{name}/{tier}/public/0"), families)
        site = IncidentDeployment(task)
        system = prompts.system_prompt(task, task.max_steps, [], ("report", "runbook"))
        seen = [system, prompts.page(task), task.severity]
        for path, file in site.files.items():
            # Signatures and gzip headers differ from run to run, and ids from image to image.
            varies = path.endswith((".pem", ".crt", ".gz", "/passwd", "/group", "pam.d/cron"))
            seen += [path, file.mode, file.link_to, None if varies else file.body]
        for fault in (*task.faults, task.lookalike(task.own)):
            seen += [list(fault.culprits), list(fault.categories), fault.detector()]
            for commands in (fault.investigation, fault.repair, fault.alternative, fault.wrong_fix):
                seen += commands()
        digest.update(repr(seen).encode())
print(digest.hexdigest()[:16])
"""


def test_a_task_id_fixes_the_task_in_any_process():
    """If this changes on purpose, raise the environment's version."""
    done = subprocess.run([sys.executable, "-c", DIGEST], stdout=subprocess.PIPE, text=True)
    assert (registry.environment("incident").version, done.stdout.strip()) == (
        2,
        "4720630ca9d2e34e",
    )
