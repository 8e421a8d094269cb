import json
import os
import subprocess
import sys

import pytest

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import image, namespace, readiness, remedies

PAGERGYM = [sys.executable, "-m", "pagergym"]
# A namespace that may hold no other, as in a container that blocks them.
BLOCKED = ["unshare", "--user", "--map-root-user", "sh", "-c"]
BLOCKED += ['echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_everything_runs_here():
    done = run(*PAGERGYM, "doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, set(report["environments"].values())) == (0, {True})
    assert {"a jail", "a host", "a fleet"} <= {finding["name"] for finding in report["findings"]}


def test_without_user_namespaces_the_way_out_is_named_and_desk_still_runs():
    doctor = run(*BLOCKED, *PAGERGYM, "doctor")
    assert doctor.returncode == 1
    assert "sudo sysctl" in doctor.stdout
    assert "Can run here: desk\n" in doctor.stdout
    incident = run(*BLOCKED, *PAGERGYM, "play", "incident/web-down/easy/train/0", "--jsonl")
    assert "sudo sysctl" in json.loads(incident.stdout)["grade"]["unscored"]
    desk = run(*BLOCKED, *PAGERGYM, "play", "desk/it-only/easy/train/0", "--jsonl")
    assert json.loads(desk.stdout.splitlines()[-1])["grade"]["reward"] == 0


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_are_pointed_at_a_server(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    findings = readiness.examine()
    assert [readiness.can_run(kind, findings) for kind in ("host", "jail", None)] == [0, 0, 1]
    with pytest.raises(InfrastructureError, match="--server URL"):
        image.ensure()


def test_a_missing_program_names_its_package(monkeypatch):
    monkeypatch.setattr(namespace, "SYSTEM_PATH", "")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InfrastructureError, match="apt-get install bubblewrap"):
        namespace.program("bwrap")


def test_apparmor_is_named(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert remedies.user_namespaces(tmp_path).endswith("apparmor_restrict_unprivileged_userns=0")


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_container_is_given_advice_that_it_can_follow(hybrid, tmp_path, monkeypatch):
    def advice():
        return [
            remedies.install("runc"),
            remedies.subordinate_ids(9),
            remedies.user_namespaces(tmp_path),
            remedies.cgroup_2(),
            remedies.delegation(hybrid=hybrid),
        ]

    monkeypatch.setattr(remedies, "_CONTAINER_FILES", ())
    monkeypatch.setattr(os, "environ", {})
    assert not any("container" in line for line in advice())
    monkeypatch.setattr(os, "environ", {"KUBERNETES_SERVICE_HOST": "set"})
    assert all("container" in line and "sudo" not in line for line in advice())
    assert remedies.sysctl("a=1").startswith("On the machine that runs this container")
