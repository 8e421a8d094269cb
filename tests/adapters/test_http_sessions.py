"""Episodes over plain HTTP."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import toy
from adapters.support import eventually, grade_in_process, playing, serving, toy_solution


def start(url, **choice):
    reply = httpx.post(f"{url}/sessions", json={"task": toy.TASK, **choice})
    assert reply.status_code == 201, reply.text
    return f"{url}/sessions/{reply.json()['session']}"


def test_the_same_actions_get_the_same_grade(url):
    session, other = start(url), start(url)
    actions = toy_solution(toy.TASK)
    *_, last = [httpx.post(f"{session}/step", json=each.model_dump()).json() for each in actions]
    assert last["observation"]["grade"] == grade_in_process(toy.TASK, actions).model_dump()
    assert httpx.post(f"{session}/step", json={"tool": "wait"}).status_code == 409
    assert (httpx.get(session).json()["done"], httpx.get(other).json()["step_count"]) == (True, 0)
    assert httpx.delete(other).status_code == 204
    assert httpx.get(other).status_code == 404


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff\xfe\x00", b"[" * 99_999, b'{"type": "script"}'], ids=range(5)
)
def test_whatever_an_agent_writes_costs_a_step(url, body):
    session = start(url)
    seen = httpx.post(f"{session}/step", content=body).json()["observation"]
    assert (seen["step"], seen["ok"], seen["done"]) == (1, False, False)
    httpx.delete(session)


def test_a_retried_step_is_taken_once(url):
    session = start(url)

    def step(key, action):
        return httpx.post(f"{session}/step", json=action, headers={"Idempotency-Key": key}).json()

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(step, "aaa", [{"tool": "look"}] * 3))
    assert [reply["observation"]["step"] for reply in replies] == [1, 1, 1]
    assert step("b", {"type": "finish"})["reward"] == step("b", {})["reward"] == 0.1


def test_refusals_have_a_status_and_hold_no_place(worlds):
    with serving(max_episodes=1) as url:
        for body in (b"{", b"[]", b'{"task": "toy/none"}'):
            assert httpx.post(f"{url}/sessions", content=body).status_code == 400
        start(url)
        full = httpx.post(f"{url}/sessions", json={"task": toy.TASK})
        assert (full.status_code, full.headers["retry-after"], playing(url)) == (503, "1", 1)
    assert worlds[0].closed == 1


def test_an_idle_session_is_closed(worlds):
    with serving(idle_seconds=0.05) as url:
        session = start(url)
        eventually(lambda: playing(url) == 0)
        assert (httpx.get(session).status_code, worlds[0].closed) == (404, 1)


def test_deleting_interrupts_a_step(url, worlds):
    session = start(url)
    with ThreadPoolExecutor() as pool:
        step = pool.submit(httpx.post, f"{session}/step", json={"tool": "spin"}, timeout=120)
        eventually(lambda: worlds[0].state.get("spinning"))
        httpx.delete(session, timeout=120)
        assert (step.result().status_code, worlds[0].closed) == (404, 1)
