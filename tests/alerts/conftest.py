import pytest

import pagergym
from pagergym.envs import registry
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.grader import grader_for

TASK = "alerts/latency-slo/easy/train/0"


@pytest.fixture(scope="session")
def grader():
    task = registry.resolve(TASK)
    return grader_for(task.id, task.family)


@pytest.fixture
def case(grader):
    return grader.case


@pytest.fixture
def files_of(case):
    return lambda draft: case.files | repo.graded_files(case, draft)


@pytest.fixture
def answer(case, files_of):
    return files_of(case.draft())


@pytest.fixture
def standard(case):
    return lambda suffix: next(one for one in case.standards if one.suffix == suffix)


@pytest.fixture
def episode():
    with pagergym.make(TASK, reward_mode="shaped") as episode:
        episode.reset()
        yield episode
