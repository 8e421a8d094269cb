from contextlib import ExitStack

import pytest

import pagergym


@pytest.fixture
def start():
    """Makes and resets episodes, and closes them afterwards."""
    with ExitStack() as stack:

        def started(task="retry-backoff/easy", **options):
            episode = stack.enter_context(pagergym.make(f"code/{task}/train/0", **options))
            episode.reset()
            return episode

        yield started
