import pytest

import pagergym
from pagergym.envs import registry
from pagergym.envs.alerts.grading.grader import grader_for

TASK = "alerts/latency-slo/easy/train/0"


@pytest.fixture(scope="session")
def grader():
    resolved = registry.resolve(TASK)
    return grader_for(resolved.id, resolved.family)


@pytest.fixture
def task(grader):
    return grader.task


@pytest.fixture
def files_of(task):
    return lambda draft: task.files | task.written(draft)


@pytest.fixture
def answer(task, files_of):
    return files_of(task.draft())


@pytest.fixture
def standard(task):
    return lambda suffix: next(one for one in task.standards if one.suffix == suffix)


@pytest.fixture
def episode():
    with pagergym.make(TASK, reward_mode="shaped") as episode:
        episode.reset()
        yield episode
