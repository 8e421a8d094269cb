import asyncio
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import ROLES, TASK

import pagergym
from pagergym import Action, EpisodeError
from pagergym.core.policy import call
from pagergym.core.text import clip, printable
from pagergym.core.tools import Result

FOR_EVER = 10**6


def started(**overrides):
    episode = pagergym.make(TASK, **overrides)
    episode.reset()
    return episode


def test_the_step_budget_cuts_the_episode_short():
    episode = started(max_steps=2)
    seen = [episode.step(call("wait")) for _ in range(2)]
    assert [(o.budget_left, o.done, o.truncated) for o in seen] == [(1, 0, 0), (0, 1, 1)]


def test_a_call_beyond_the_cost_budget_is_refused():
    episode = started(budget=2)
    code = episode.step(call("look")).data["code"]
    refused = episode.step(call("unlock", code=code))
    assert (refused.ok, refused.budget_left, episode.snapshot()["open"]) == (False, 1, False)
    assert episode.step(call("wait")).truncated


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("not json", "not valid JSON"),
        ("[1]", "must be an object"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        pytest.param("x" * 2_000_001, "longer than", id="long"),
        ({"args": {}}, "tool: required field is missing"),
        ({"tool": "lok"}, "Did you mean 'look'"),
        ({"tool": "unlock"}, "code: required field is missing"),
        ({"tool": "look", "args": {"at": 1}}, "at: unknown field"),
        ('{"tool": "unlock", "args": {"code": "1", "confidence": NaN}}', "must be finite"),
    ],
)
def test_a_bad_call_costs_a_step_and_says_why(action, reason):
    seen = started().step(action)
    assert (seen.ok, seen.done, seen.budget_left) == (False, False, 9)
    assert reason in seen.text


any_text = st.text(st.characters(), max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(any_json | st.fixed_dictionaries({"tool": st.just("unlock") | any_json, "args": any_json}))
def test_nothing_an_agent_sends_escapes_the_step(raw):
    seen = started().step(raw)
    assert (seen.step, seen.done) == (1, False)
    assert Action.model_validate_json(Action.parse(raw).model_dump_json()) == Action.parse(raw)
    seen.model_dump_json()


def test_a_tool_that_crashes_leaves_the_episode_scored():
    episode = started()
    assert episode.step(call("crash")).data == {"crashed": True}
    assert episode.finish().grade.reward == 0


@pytest.mark.parametrize(
    ("tools", "penalty"),
    [
        (["look"] * 2, None),
        (["look"] * 3, -0.02),
        (["nonsense"] * 4, -0.04),
        (["look"] * 9, -0.1),
        (["look", "look", "wait", "look"], None),
        (["wait"] * 9, None),
    ],
)
def test_the_loop_penalty(tools, penalty):
    episode = started()
    for tool in tools:
        episode.step(call(tool))
    assert episode.finish().grade.parts.get("loop_penalty") == penalty


@pytest.mark.parametrize(
    "results",
    [[Result("Busy.", ok=False, transient=True)] * 4, [Result(f"{n}% done") for n in range(4)]],
)
def test_retrying_and_watching_progress_are_no_loops(results):
    episode, coming = started(), iter(results)
    episode.world.look = lambda args: next(coming)
    for _ in results:
        episode.step(call("look"))
    assert "loop_penalty" not in episode.finish().grade.parts


def test_only_the_role_that_loops_pays_in_its_own_reward():
    episode = started(roles=ROLES)
    for _ in range(3):
        episode.step_multi({"keeper": call("nonsense"), "scout": call("wait")})
    assert episode.finish().grade.by_role == {"keeper": -0.02, "scout": 0}


def test_callers_cannot_change_the_state():
    episode = started()
    episode.step(call("look")).data["state"]["open"] = True
    episode.snapshot()["open"] = True
    episode.finish().grade.parts["opened"] = 0.9
    assert episode.grade.parts["opened"] == 0
    assert not episode.snapshot()["open"]


def test_output_is_capped_and_valid():
    episode = started()
    episode.world.look = lambda args: Result("head\udcff" + "x" * 10**6 + "tail")
    text = episode.step(call("look")).text
    assert (text[:5], text[-4:], len(text) < 16_100) == ("head\ufffd", "tail", True)
    assert clip("short") == "short"
    assert printable("\x1b[2J\r\u202eok\n") == "\\x1b[2J\\r\\u202eok\n"


def test_the_time_limit_stops_a_tool_that_never_returns():
    episode = started(step_timeout=0.05)
    seen = episode.step(call("spin"))
    assert (seen.ok, seen.done, seen.text) == (
        0,
        0,
        "spin was interrupted. A step may take 0.05 s.",
    )
    episode.world.step_timeout = FOR_EVER
    assert episode.step(call("look")).ok


def test_the_time_limit_asks_the_world_to_stop_a_blocked_tool():
    episode, released = started(step_timeout=0.05), threading.Event()
    episode.world.look = lambda args: Result(str(released.wait()))
    episode.world.interrupt = lambda: released.set() or True
    assert "was interrupted" in episode.step(call("look")).text


@pytest.mark.parametrize("begun", [True, False])
def test_cancelling_stops_that_step_and_no_other(begun):
    async def play():
        episode = pagergym.make(TASK, step_timeout=FOR_EVER)
        await episode.areset()
        offer, offered = threading.Event(), episode.world.tools
        episode.world.tools = lambda role: offer.wait() and offered(role)
        if begun:
            offer.set()
        step = asyncio.create_task(episode.astep(call("spin")))
        while not (episode.world.state.get("spinning") if begun else episode.usage.steps):
            await asyncio.sleep(0.001)
        step.cancel()
        with pytest.raises(asyncio.CancelledError):
            await step
        await asyncio.sleep(0.01)
        offer.set()
        return await episode.astep(call("look"))

    seen = asyncio.run(play())
    assert (seen.ok, seen.step) == (True, 2)


def test_cancelling_a_reset_closes_the_episode():
    async def play():
        episode, booted = pagergym.make(TASK), threading.Event()
        episode.world.start = booted.wait
        reset = asyncio.create_task(episode.areset())
        await asyncio.sleep(0)
        reset.cancel()
        await asyncio.wait([reset])
        booted.set()
        while not episode.world.closed:
            await asyncio.sleep(0.001)
        return episode

    with pytest.raises(EpisodeError, match="closed"):
        asyncio.run(play()).step(call("wait"))


def test_closing_stops_a_running_tool():
    episode = started(step_timeout=FOR_EVER)
    stepping = threading.Thread(target=episode.step, args=[call("spin")])
    stepping.start()
    while not episode.world.state.get("spinning"):
        stepping.join(0.001)
    episode.close()
    stepping.join()
    assert episode.world.closed == 1
