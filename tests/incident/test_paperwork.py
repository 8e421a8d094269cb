"""The diagnosis, the postmortem and the runbook, as far as they can be judged without a host."""

import os
import stat
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.envs.incident.changes import Change, Changes
from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.grading import diagnosis, report
from pagergym.envs.incident.grading.paperwork import Paperwork
from pagergym.envs.incident.skills import Runbook, SkillsFolder
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import Culprit, Submit
from pagergym.sandbox.disk import Entry


def first(family, wanted=lambda fault: True):
    ids = (registry.resolve(f"incident/{family}/easy/train/{index}") for index in range(99))
    tasks = (IncidentTask.draw(task, registry.families("incident")) for task in ids)
    return next(task for task in tasks if wanted(task.own))


TASK = first("wrong-upstream")
TRUTH = IncidentDeployment(TASK).fair_names
CAUSE = TASK.plan.site_conf
FAILED = ["login", "catalog", "transfers", "checkout", "fulfilment"]
PROSE = "".join(f"## {name.title()}\nSome words on {name}.\n" for name in report.SECTIONS)
RUNBOOK = "---\nname: mend-nginx\ndescription: When the API is down.\n---\nRun nginx -T.\n"
FILE = Entry(stat.S_IFREG | 0o644, 0, 0, 1, 0.0)
EDITED, MADE = Change(FILE, FILE, b"a\n", b"b\n"), Change(None, FILE, None, b"b\n")


def postmortem(prose=PROSE, **changes):
    facts = {"host": TASK.plan.hostname, "culprits": [CAUSE], "changed": [CAUSE]}
    facts |= {"affected": FAILED, **changes}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in facts.items()) + "---\n" + prose


def flaw(text, also=()):
    changes = Changes(TASK.plan, {CAUSE: EDITED, "/var/log/nginx/error.log": EDITED, **dict(also)})
    facts = report.parse(text, TASK.plan.hostname)
    return report.flaw(facts, TASK, TRUTH, changes, lambda: FAILED)


@pytest.mark.parametrize(
    ("names", "category", "severity_is_right", "expected"),
    [
        ([CAUSE], "config", True, 1),
        (["/etc/nginx/sites-enabled/default"], "Config", True, 1),
        ([f"`{CAUSE}:2`"], "config", True, 1),
        ([CAUSE, "shop_api"], "config", True, 1),
        ([CAUSE], "lock", True, 0.8),
        ([CAUSE], "lock", False, 0.6),
        ([CAUSE, "/etc/hosts", "cron", "postgresql"], "config", True, 0.25),
        (["nginx"], "config", True, 0),
        ([f"{CAUSE} /etc/hosts"], "config", True, 0),
    ],
)
def test_a_diagnosis_pays_only_with_the_right_name(names, category, severity_is_right, expected):
    named = [Culprit(name=name, category=category) for name in names]
    earned = diagnosis.score(TRUTH, named, severity_is_right=severity_is_right)
    assert earned == pytest.approx(expected)


def test_fair_names_come_from_the_faults_own_edit():
    task = first("connection-leak", lambda fault: "KEEP_OPEN" in fault.bad)
    [fair], leak = IncidentDeployment(task).fair_names, task.own
    assert all(map(fair.include, ["KEEP_OPEN", leak.bad, f"KEEP_OPEN in {leak.path}"]))
    assert fair.include(f"{leak.path} (it keeps too many)")
    assert fair.include(f"{leak.path}:KEEP_OPEN")
    assert not any(map(fair.include, ["ExecStart", "postgresql", "KEEP_OPEN max_connections"]))

    task = first("misleading-check", lambda fault: fault.name == "certificate")
    [fair] = IncidentDeployment(task).fair_names
    assert fair.include(f"{task.plan.tls_dir}/previous.pem")
    assert not fair.include("/etc/monitoring/checks/api-health")


@pytest.mark.parametrize(
    "text",
    [
        postmortem(),
        "\ufeff" + postmortem().replace("\n", "\r\n"),
        postmortem(affected=["Login", "catalogue", "transfers", "checkout"]),
        postmortem(culprits=f"[{{name: {CAUSE}, category: config}}]", changed=CAUSE),
        postmortem(PROSE.replace("## Fix\n", "## Fix\n### Straight away\n")),
        postmortem(PROSE.replace("## Fix\n", "## Fix\n```\n# a comment\n```\n")),
        postmortem("# The cause of an outage\n" + PROSE.replace("## Cause", "## Root cause")),
    ],
)
def test_a_true_postmortem_passes_however_it_was_written(text):
    assert flaw(text) is None


def test_every_substantive_change_must_be_listed_and_no_other():
    incidental = {
        f"{CAUSE}.bak": MADE,
        "/etc/hosts": Change(FILE, FILE._replace(mtime=1), b"same", b"same"),
        "/etc/systemd/system/multi-user.target.wants/x.service": MADE,
    }
    assert flaw(postmortem(), incidental) is None
    for change in (MADE, Change(FILE, None), Change(FILE, FILE._replace(uid=9), b"a", b"a")):
        assert "leaves out /etc/cron.d/x" in flaw(postmortem(), {"/etc/cron.d/x": change})
        assert flaw(postmortem(changed=[CAUSE, "/etc/cron.d/x"]), {"/etc/cron.d/x": change}) is None


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"culprits": [CAUSE, "/etc/hosts"]}, "`culprits` lists /etc/hosts"),
        ({"culprits": []}, "`culprits` leaves out"),
        ({"changed": []}, f"leaves out {CAUSE}"),
        ({"changed": ["/var/log/nginx/error.log"]}, f"leaves out {CAUSE}"),
        ({"changed": [CAUSE, "/etc/hosts"]}, "lists /etc/hosts"),
        ({"changed": ["/etc"]}, "lists /etc"),
        ({"affected": ["website", *FAILED]}, "`affected`"),
        ({"affected": FAILED[1:]}, "`affected`"),
    ],
)
def test_a_false_postmortem_is_told_why(changes, reason):
    assert reason in flaw(postmortem(**changes))


@pytest.mark.parametrize(
    ("answer", "slip"),
    [
        ({"report": postmortem(host="elsewhere")}, "`host`"),
        ({"report": postmortem(affected=["chekout"])}, "checkout"),
        ({"report": postmortem(changed=["nginx"])}, "absolute paths"),
        ({"report": postmortem(PROSE.replace("Some words on fix.", "x x x"))}, "## Fix"),
        ({"report": postmortem(PROSE.replace("on fix", "on cause"))}, "say the same"),
        ({"report": postmortem("## Impact cause fix prevention\nAll is well.")}, "## Cause"),
        ({"report": PROSE}, "front matter"),
        ({"runbook": RUNBOOK, "check_script": "true"}, "`repair_script`"),
        (
            {
                "runbook": RUNBOOK.replace("When", "When:"),
                "check_script": ":",
                "repair_script": ":",
            },
            "runbook",
        ),
    ],
)
def test_a_slip_of_format_is_named_and_the_rest_is_kept(answer, slip):
    culprits = [{"name": CAUSE, "category": "config"}]
    papers = Paperwork.read(Submit(culprits=culprits, **answer), TASK.plan.hostname)
    assert len(papers.slips) == len(papers.culprits) == 1
    assert slip in papers.slips[0]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 300), st.integers(0, 20), st.text(st.sampled_from("-\n:#[]{}&*!'\" aé\0\t`")))
def test_no_edit_to_a_paper_crashes_its_reader(position, length, inserted):
    def edited(text):
        return text[:position] + inserted + text[position + length :]

    assert TRUTH[0].include(edited(CAUSE)) in (True, False)
    with suppress(InputError):
        assert isinstance(flaw(edited(postmortem())), str | None)
    with suppress(InputError):
        assert "/" not in Runbook.parse(edited(RUNBOOK), "exit 1").name


def test_a_reader_sees_modes_owners_and_new_files():
    locked = FILE._replace(st_mode=stat.S_IFREG | 0o600, uid=33)
    changes = {
        "/etc/a": Change(FILE, locked, b"x", b"x"),
        "/etc/b": MADE,
        "/root/c": Change(None, FILE),
    }
    assert Changes(TASK.plan, changes | {"/var/log/d": EDITED}).diffs() == {
        "/etc/a": "old -rw-r--r-- owner 0:0\nnew -rw------- owner 33:0\n",
        "/etc/b": "new -rw-r--r-- owner 0:0\n--- /dev/null\n+++ b//etc/b\n@@ -0,0 +1 @@\n+b\n",
        "/root/c": "new -rw-r--r-- owner 0:0\n",
    }


@pytest.mark.parametrize("name", ["name:\n  same", "name: >-\n  same", "'name': same"])
def test_a_renamed_runbook_can_be_read_again(tmp_path, name):
    folder = SkillsFolder(tmp_path)
    text = f"---\n{name}\ndescription: 'a \"b\": \U0001f525'\n---\nDo it.\n"
    for script in ("true", "false"):
        folder.keep(Runbook.parse(text, script))
    assert [each.description for each in folder.runbooks()] == ['a "b": \U0001f525'] * 2


def test_the_folder_overwrites_nothing_and_keeps_no_copy_twice(tmp_path):
    folder = SkillsFolder(tmp_path / "skills")
    for script in ("one", "two", "one", "two"):
        folder.keep(Runbook.parse(RUNBOOK, "exit 1", script))
    first, second = folder.runbooks()
    assert (first.name, first.repair, second.repair) == ("mend-nginx", "one", "two")
    assert second.name.startswith("mend-nginx-")


def test_one_odd_skill_is_a_warning_and_the_rest_are_offered(tmp_path, caplog):
    for path, content in {
        "old/SKILL.md": RUNBOOK.replace("\n", "\r\n").encode("utf-16"),
        "old/scripts/check.sh": b"exit 1",
        "wordy/SKILL.md": RUNBOOK.replace("When", "When " * 300).encode(),
        "binary/SKILL.md": b"\xff\xd8\xff\xe0",
        "loose.md": b"# Restart it",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    (tmp_path / "pipe").mkdir()
    os.mkfifo(tmp_path / "pipe/SKILL.md")
    [runbook] = SkillsFolder(tmp_path).runbooks()
    assert runbook.files == {"SKILL.md": RUNBOOK, "scripts/check.sh": "exit 1"}
    assert all(name in caplog.text for name in ("wordy", "binary", "loose.md", "pipe"))
