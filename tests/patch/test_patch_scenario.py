import subprocess
import sys
from pathlib import Path

import pytest

import pagergym
from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.envs.patch.source.diffs import apply_diff
from pagergym.envs.patch.task import PatchTask
from pagergym.runs.audit.checks import run_case
from pagergym.runs.audit.plan import plan

EXAMPLE = Path(__file__).parents[2] / "examples/patch.yaml"


def variant(tmp_path, old, new):
    text = EXAMPLE.read_text()
    assert old in text
    path = tmp_path / "bug.yaml"
    path.write_text(text.replace(old, new, 1))
    return path


def test_the_example_is_solved_by_its_fix_alone():
    cases = plan([str(EXAMPLE)], policies=["oracle", "wrong-fix"]).cases
    findings = {case.policy.name: run_case(case) for case in cases}
    assert [finding.problems for finding in findings.values()] == [[], []]
    assert (findings["oracle"].solved, findings["wrong-fix"].solved) == (True, False)


def test_a_scenario_is_not_held_to_what_its_own_fix_fails(tmp_path):
    """Its shop retries jobs too fast for another family, and its workload moves seeded money."""
    hurried = "--- a/services/worker.py\n  +++ b/services/worker.py\n  @@\n"
    hurried += "  -RETRY_SECONDS = 0.5\n  +RETRY_SECONDS = 0.001\n  "
    path = variant(tmp_path, "breaking_diff: |\n  ", f"breaking_diff: |\n  {hurried}")
    gift = "  - sql: UPDATE accounts SET balance_cents = balance_cents - 1 WHERE id = 7\n"
    path.write_text(path.read_text().rstrip("\n") + f"\n{gift}")
    [case] = plan([str(path)], policies=["oracle"]).cases
    assert run_case(case).problems == []


def test_a_file_saved_on_windows_holds_the_same_bug(tmp_path):
    path = tmp_path / "bug.yaml"
    path.write_bytes(b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    windows, plain = (registry.resolve(file).family.places for file in (path, EXAMPLE))
    assert windows == plain


def test_the_written_source_takes_the_example_diff(tmp_path):
    folder = tmp_path / "shop"
    subprocess.run([sys.executable, "-m", "pagergym.envs.patch", folder], check=True)
    files = {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}
    case = PatchTask(registry.resolve(EXAMPLE))
    assert apply_diff(files, case.bugs[0].place.breaking) == case.history[0].source


def test_a_workload_that_misses_the_bug_is_reported(tmp_path):
    path = tmp_path / "bug.yaml"
    path.write_text(EXAMPLE.read_text().partition("workload:")[0] + "workload: [request: /api/me]")
    with pagergym.make(path) as episode, pytest.raises(InputError, match="bug did not show"):
        episode.reset()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("'GETDEL'", "'TAKE'", "breaking_diff: hunk 1 of api/routes/credit.js does not match"),
        ("if (!cents) throw", "if (no) throw", "alternative_diff: hunk 1"),
        ("{{customer}}", "{{buyer}}", "{{buyer}} is unknown"),
        ("    returns:", "    status: 200\n    returns:", "`status` does not go with `sql`"),
        ("  - sql:", "  - request: /\n    sql:", "exactly one of"),
        ("times: 3", "times: 30", "at most 20 requests"),
        ("kind: logic_error", "kind: gremlins", "Unknown value 'gremlins'"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError) as refusal:
        registry.resolve(variant(tmp_path, old, new))
    assert cause in str(refusal.value)
    assert "bug.yaml" in str(refusal.value)
