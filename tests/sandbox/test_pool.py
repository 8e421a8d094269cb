import pytest

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.pool import WarmPool


class Factory:
    def __init__(self):
        self.made = []

    def __call__(self):
        self.made.append(thing := Thing())
        return thing


class Thing:
    closed = False

    def close(self):
        self.closed = True


def test_it_is_bounded_and_queues_the_rest():
    pool, factory = WarmPool(size=2, builders=1), Factory()
    pool.prefetch("a", factory, copies=5)
    pool.wait()
    assert len(factory.made) == 2
    assert pool.take("a", factory) is factory.made[0]
    pool.wait()
    assert len(factory.made) == 3
    pool.clear()
    assert [thing.closed for thing in factory.made] == [False, True, True]


def test_copies_that_are_on_their_way_count():
    pool, factory = WarmPool(size=8, builders=2), Factory()
    for _ in range(3):
        pool.prefetch("a", factory, copies=2)
    pool.wait()
    assert len(factory.made) == 2


def test_a_failed_build_is_tried_again_for_the_taker():
    def fail():
        raise InfrastructureError("no room")

    pool = WarmPool(size=1, builders=1)
    pool.prefetch("a", fail, copies=2)
    assert not pool.take("a", Thing).closed
    with pytest.raises(InfrastructureError, match="no room"):
        pool.take("a", fail)


def test_what_nobody_comes_for_makes_room_in_the_end():
    pool, factory = WarmPool(size=1, builders=1), Factory()
    pool.prefetch("unwanted", factory)
    pool.wait()
    for _ in range(3):
        pool.take("other", Thing)
    assert factory.made[0].closed
