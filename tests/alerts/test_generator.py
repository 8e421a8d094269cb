import os
import subprocess
import sys

import pytest
import yaml

from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.envs import registry
from pagergym.envs.alerts.case import generate
from pagergym.envs.alerts.family import TIERS
from pagergym.systems.shop import SERVICES

FAMILIES = list(registry.families("alerts"))


def case_of(family, tier, index):
    task = registry.resolve(f"alerts/{family}/{tier}/train/{index}")
    return generate(task.id, task.family)


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_queue_is_full_and_its_faults_do_not_overlap(family, tier):
    for index in range(8):
        case = case_of(family, tier, index)
        subjects = [subject for fault in case.faults for subject in fault.subjects]
        assert len(case.faults) == TIERS[tier].tickets
        assert len(subjects) == len(set(subjects))
        assert registry.families("alerts")[family].defects[0] in [f.defect for f in case.faults]
        assert {service.name for service in case.company.services} & set(SERVICES)
        assert max(map(len, case.files.values())) < MAX_OUTPUT_CHARS


@pytest.mark.parametrize("family", FAMILIES)
def test_expert_is_large_and_never_names_a_faulty_rule(family):
    case = case_of(family, "expert", 0)
    assert len(case.standards) >= 60
    assert len(case.draft().routing["receivers"]) >= 40
    assert sum(ticket.fault is None for ticket in case.tickets) == 3
    told = [ticket.text for ticket in case.tickets]
    told += [
        text for path, text in case.files.items() if path.startswith(("postmortems/", "tests/"))
    ]
    for fault in case.faults:
        assert not fault.standard or fault.standard.name not in "".join(told)


def test_the_catalogue_holds_the_numbers_that_are_graded():
    case = case_of("alert-storm", "hard", 0)
    catalogue = yaml.safe_load(case.files["catalogue/services.yaml"])
    for service in case.company.services:
        entry = catalogue[service.name]
        assert entry["pool_limit_percent"] == pytest.approx(100 * service.pool_limit)
        assert (entry["team"], entry["queue_limit"]) == (service.team, service.queue_limit)


def test_the_conventions_state_every_standard():
    case = case_of("alert-storm", "easy", 0)
    rows = [line.strip("| ").split(" | ") for line in case.files["CONVENTIONS.md"].splitlines()]
    stated = {row[0]: (row[1], row[3]) for row in rows if len(row) == 4}
    for standard in case.standards:
        assert stated[standard.suffix] == (standard.severity, f"{standard.hold}m")


def test_a_task_is_the_same_in_every_process():
    program = (
        "import pagergym\n"
        "episode = pagergym.make('alerts/team-reorg/hard/public/0')\n"
        "print(episode.reset().text, episode.world.files)\n"
        "case = episode.world.case\n"
        "print([case.hidden_test(standard).scenario.scenes for standard in case.standards[:9]])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1
