import os
import subprocess
import sys
import weakref

import pytest
import yaml

from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.envs import registry
from pagergym.envs.alerts.family import TIERS
from pagergym.envs.alerts.task import draw_task
from pagergym.systems.shop import SERVICES

FAMILIES = list(registry.families("alerts"))


def task_of(family, tier, index):
    resolved = registry.resolve(f"alerts/{family}/{tier}/train/{index}")
    return draw_task(resolved.id, resolved.family)


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_queue_is_full_and_its_faults_do_not_overlap(family, tier):
    for index in range(8):
        task = task_of(family, tier, index)
        subjects = [subject for fault in task.faults for subject in fault.subjects]
        assert 0 <= len(task.faults) - TIERS[tier].tickets <= 12 * TIERS[tier].surprises
        assert len(subjects) == len(set(subjects))
        assert task.tested
        assert registry.families("alerts")[family].defects[0] in [f.defect for f in task.faults]
        assert {service.name for service in task.company.services} & set(SERVICES)
        assert max(map(len, task.files.values())) < MAX_OUTPUT_CHARS


@pytest.mark.parametrize("family", FAMILIES)
def test_expert_is_large_and_never_names_a_faulty_rule(family):
    task = task_of(family, "expert", 0)
    assert len(task.standards) >= 60
    assert len(task.draft().routing["receivers"]) >= 30
    assert sum(ticket.fault is None for ticket in task.tickets) >= 1
    told = [ticket.text for ticket in task.tickets]
    told += [
        text for path, text in task.files.items() if path.startswith(("postmortems/", "tests/"))
    ]
    for fault in task.faults:
        assert not fault.standard or fault.standard.name not in "".join(told)


def test_the_catalogue_holds_the_numbers_that_are_graded():
    task = task_of("alert-storm", "hard", 0)
    catalogue = yaml.safe_load(task.files["catalogue/services.yaml"])
    for service in task.company.services:
        entry = catalogue[service.name]
        assert entry["pool_limit_percent"] == pytest.approx(100 * service.pool_limit)
        assert (entry["team"], entry["queue_limit"]) == (service.team, service.queue_limit)


def test_the_conventions_state_every_standard():
    task = task_of("alert-storm", "easy", 0)
    rows = [line.strip("| ").split(" | ") for line in task.files["CONVENTIONS.md"].splitlines()]
    stated = {row[0]: (row[1], row[3]) for row in rows if len(row) == 4}
    for standard in task.standards:
        assert stated[standard.suffix] == (standard.severity, f"{standard.hold}m")


def test_a_task_is_the_same_in_every_process():
    program = (
        "import pagergym\n"
        "episode = pagergym.make('alerts/team-reorg/hard/public/0')\n"
        "print(episode.reset().text, episode.world.files)\n"
        "task = episode.world.task\n"
        "print([task.hidden_test(standard).timeline.phases for standard in task.standards[:9]])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


def test_a_recording_can_be_read_again_and_keeps_none_of_its_series(task):
    recording = task.recording(task.hidden_test(task.standards[0]).timeline)
    first = [one.written() for one in recording.series]
    assert len(first) == len(task.series)
    assert [one.written() for one in recording.series] == first
    read = [weakref.ref(one) for one in recording.series]
    assert not any(one() for one in read)
