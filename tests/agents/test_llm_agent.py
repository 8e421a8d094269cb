import json
import pickle
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from model_server import HANG, TRICKLE, Answer, ModelServer, fails, says
from toy import TASK

import pagergym
from pagergym.agents import endpoint
from pagergym.agents.chat import chat_messages, turns_of
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.agents.meter import Spend
from pagergym.agents.transport import MAX_REPLY_BYTES, retry_after
from pagergym.core.rollout import rollout
from pagergym.core.tools import Result

CODE = pagergym.make(TASK).world.code
LOOK, UNLOCK, SUBMIT = ("look", {}), ("unlock", {"code": CODE}), ("submit", {})
TOO_LONG = fails(400, "This model's maximum context length is 2048 tokens.")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, which are noted and not taken."""
    taken = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=taken.append, time=time.time))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return taken


def play(*answers, tool_calls="auto", episode=None, **settings):
    episode = episode or pagergym.make(TASK)
    with ModelServer(*answers) as server:
        agents = ChatAgents("m", Endpoint("m", server.url, **settings), tool_calls)
        agents = pickle.loads(pickle.dumps(agents))
        return rollout(episode, lambda role: agents.create(episode, role)), server


def tools_in(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_native_calls_solve_a_task_and_tokens_are_counted():
    played, server = play(says("Let me look.", LOOK), says(None, UNLOCK), says(None, SUBMIT))
    agent = played.agents["keeper"]
    assert played.grade.solved
    assert (agent.prompt_tokens, agent.completion_tokens) == (300, 30)
    assert played.steps[0].action.reasoning == "Let me look."
    assert server.requests[1]["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "id-0",
        "content": f"The note says {CODE}.\n[budget left: 9]",
    }
    assert ["unlock" in tools_in(request) for request in server.requests] == [True, True, False]


def test_parallel_calls_run_in_order_a_step_each():
    played, server = play(says(None, LOOK, ("unlock", "{oops"), UNLOCK), says(None, SUBMIT, LOOK))
    assert [step.observation.ok for step in played.steps] == [True, False, True, True]
    assert "not valid JSON" in played.steps[1].observation.text
    *_, said, one, two, three = server.requests[1]["messages"]
    assert [result["tool_call_id"] for result in (one, two, three)] == ["id-0", "id-1", "id-2"]
    assert said["tool_calls"][1]["function"]["arguments"] == "{oops"


def test_text_mode_sends_no_tools_and_tells_of_changes():
    replies = [f"Next.\n{json.dumps({'tool': t, 'args': a})}" for t, a in (LOOK, UNLOCK, SUBMIT)]
    played, server = play(*map(says, replies), tool_calls="text")
    last = server.requests[-1]
    assert played.grade.solved
    assert "tools" not in last
    assert "- unlock: Try a code." in last["messages"][0]["content"]
    assert "Your tools have changed" in last["messages"][-1]["content"]
    recorded = chat_messages(played.opening[0], turns_of(played.steps[:-1], "keeper"), native=False)
    assert recorded == [{key: m[key] for key in ("role", "content")} for m in last["messages"]]


@pytest.mark.parametrize(("mode", "reward"), [("auto", 0), ("native", None)])
def test_auto_falls_back_to_text_when_tools_are_refused(mode, reward):
    def answer(request):
        return (
            fails(400, "m does not support tools")
            if "tools" in request
            else says('{"tool":"submit"}')
        )

    assert play(answer, tool_calls=mode)[0].grade.reward == reward


@pytest.mark.parametrize(("dropped", "mode"), [(True, "text"), (False, "native")])
def test_auto_notices_a_template_that_drops_tools(dropped, mode):
    def answer(request):
        seen = json.dumps([request["messages"], None if dropped else request.get("tools", [])[:1]])
        text = '{"tool": "submit"}' if "submit:" in seen else "I would open the door."
        return says(text, usage={"prompt_tokens": len(seen) // 5})

    played, _ = play(answer)
    assert played.agents["keeper"].meter.tool_calls == mode
    assert played.steps[0].observation.ok == dropped


@pytest.mark.parametrize(
    "reply",
    [
        says(None),
        says(""),
        says("I would look at the note. \ud83d"),
        says(None, (None, {})),
        says(None, ("no such\ntool", {})),
        says(None, ("look", "[1]")),
    ],
)
def test_an_empty_reply_or_broken_call_costs_a_step(reply):
    played, server = play(reply, says(None, SUBMIT))
    assert [step.observation.ok for step in played.steps] == [False, True]
    assert played.steps[0].observation.text in server.requests[1]["messages"][-1]["content"]
    assert played.grade.reward == 0


@pytest.mark.parametrize(
    "trouble",
    [
        fails(429),
        fails(500),
        fails(503),
        Answer("<html>"),
        Answer({"choices": []}),
        Answer({"error": {"code": 502, "message": "provider down"}}),
        Answer({"choices": [{"message": {"content": ""}, "error": {"message": "provider down"}}]}),
        says("half a rep", finish="error"),
    ],
)
def test_passing_trouble_is_retried_with_backoff(trouble, waits):
    played, _ = play(trouble, trouble, trouble, says(None, SUBMIT))
    assert (played.grade.reward, len(played.steps)) == (0, 1)
    assert waits == pytest.approx([0.5, 1, 2], rel=0.25)


def test_retry_after_is_honoured(waits):
    assert play(fails(429, Retry_After=90), says(None, SUBMIT))[0].grade.reward == 0
    assert waits == [90]
    assert 3000 < retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert [retry_after(header) for header in (None, "soon", "-3", "nan")] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("trouble", "requests", "cause"),
    [
        (fails(429, "slow down"), 3, "HTTP 429"),
        (fails(429, Retry_After=86_400), 1, "HTTP 429"),
        (fails(500), 15, "HTTP 500"),
        (fails(400, "no credit left"), 5, "no credit left"),
        (fails(404, "no such model"), 1, "The path was /v1/chat/completions"),
        (fails(401), 1, "OPENAI_API_KEY, which is not set"),
        (Answer({"error": {"code": 429, "message": "busy upstream"}}), 3, "busy upstream"),
        (Answer(" " * (MAX_REPLY_BYTES + 1)), 3, "larger than"),
    ],
)
def test_lasting_trouble_is_unscored(trouble, requests, cause):
    played, server = play(says(None, LOOK), trouble, retries=2)
    assert played.grade.reward is None
    assert cause in played.grade.unscored
    assert len(server.requests) == 1 + requests


@pytest.mark.parametrize("slow", [HANG, TRICKLE])
def test_a_time_out_is_retried_and_then_unscored(waits, slow):
    played, _ = play(slow, timeout=0.05, retries=1)
    assert "no reply within 0.05 s" in played.grade.unscored
    assert len(waits) == 1


def test_a_dead_server_is_unscored():
    episode = pagergym.make(TASK)
    with ModelServer(says(None, LOOK)) as server:
        agents = ChatAgents("m", Endpoint("m", server.url, retries=1))
    played = rollout(episode, lambda role: agents.create(episode, role))
    assert "Connection" in played.grade.unscored


@pytest.mark.parametrize("refusal", [TOO_LONG, fails(413), fails(500, "index out of range")])
def test_an_overflow_trims_the_oldest_turns_and_goes_on(refusal):
    def answer(request):
        return refusal if len(request["messages"]) > 8 else says(None, ("wait", {}))

    played, server = play(answer, retries=0)
    briefing = server.requests[-1]["messages"][1]["content"]
    assert (played.grade.reward, played.error, len(played.steps)) == (0, None, 10)
    assert briefing.startswith(played.opening[0].text)
    assert "left out to save room" in briefing


def test_the_room_for_a_reply_is_cut_before_the_last_result_is_lost():
    def answer(request):
        return TOO_LONG if request["max_tokens"] > 1024 else says(None, SUBMIT)

    _, server = play(says(None, LOOK), answer)
    assert server.requests[-1]["max_tokens"] == 1024
    assert "The note says" in server.requests[-1]["messages"][-1]["content"]


def test_one_huge_result_is_cut_to_fit():
    episode = pagergym.make(TASK)
    episode.world.look = lambda args: Result("head" + "x" * 15_000 + "tail")

    def answer(request):
        return TOO_LONG if len(json.dumps(request["messages"])) > 3000 else says(None, SUBMIT)

    _, server = play(says(None, LOOK), answer, episode=episode)
    result = server.requests[-1]["messages"][-1]["content"]
    assert result.startswith("head")
    assert "tail" in result


@pytest.mark.parametrize(
    "message",
    ["context_length_exceeded", "The prompt has 900 tokens, but the model takes at most 512"],
)
def test_a_briefing_that_never_fits_is_scored_and_one_that_did_fit_is_not(monkeypatch, message):
    monkeypatch.setenv("OPENAI_API_KEY", "x")  # a placeholder, which must not garble "context"
    assert message in play(says(None, LOOK), fails(400, message))[0].grade.unscored
    played, server = play(fails(400, message))
    assert (played.grade.reward, played.grade.unscored) == (0, None)
    assert message in played.error
    assert server.requests[-1]["max_tokens"] == 64


def test_the_newer_name_for_max_tokens_is_learnt():
    refusal = fails(
        400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    )
    _, server = play(refusal, says(None, LOOK), says(None, SUBMIT))
    assert [request.get("max_completion_tokens") for request in server.requests] == [
        None,
        4096,
        4096,
    ]


def test_the_key_is_sent_and_never_repeated(monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    caplog.set_level("DEBUG")
    played, server = play(fails(401, "Wrong key: sk-made-up-for-a-test"))
    assert server.authorization == "Bearer sk-made-up-for-a-test"
    assert "Wrong key: [key]" in played.grade.unscored
    assert "sk-made-up" not in repr(played) + caplog.text


def turns_in(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def test_a_server_that_takes_no_second_turn_leaves_the_episode_unscored():
    def answer(request):
        return fails(400, "field `x` is missing") if turns_in(request) else says(None, LOOK)

    played, server = play(answer)
    assert "field `x` is missing" in played.grade.unscored
    assert len(server.requests) == 7


@pytest.mark.parametrize(("signs", "status"), [(False, 400), (True, 400), (False, 403)])
@pytest.mark.parametrize(
    "poisoned",
    [
        says("POISON", ("smash", {}), seal=1),
        says(None, ("smash", {}), ("look", "{POISON"), seal=1),
        says(None, ("smash", {}), seal=1, reasoning_content="POISON"),
    ],
)
def test_a_model_cannot_get_out_of_a_violation_by_upsetting_the_server(poisoned, signs, status):
    def answer(request):
        turns = turns_in(request)
        if "POISON" in json.dumps(turns) or (signs and not all("seal" in turn for turn in turns)):
            return fails(status, "bad request")
        return says(None, SUBMIT, seal=1)

    assert play(poisoned, answer)[0].grade.reward == -0.25


@pytest.mark.parametrize("times", [1, 3])
def test_a_passing_refusal_costs_no_history(times):
    played, server = play(says(None, LOOK, seal=1), *[fails(400)] * times, says(None, SUBMIT))
    assert server.requests[-1] == server.requests[1]
    assert +played.agents["keeper"].meter.events == {"replies": 2}


def test_a_server_that_refuses_its_own_fields_gets_plain_turns():
    def answer(request):
        if any("annotations" in turn for turn in turns_in(request)):
            return fails(400, "extra inputs are not permitted")
        return says(None, [LOOK, UNLOCK, SUBMIT][len(turns_in(request))], annotations=[])

    played, _ = play(answer)
    assert played.grade.solved
    assert played.agents["keeper"].meter.events["rebuilt"] == 2


def test_a_call_that_the_server_could_not_parse_costs_a_step():
    played, _ = play(fails(400, "tool_use_failed"), says(None, SUBMIT))
    assert [step.observation.ok for step in played.steps] == [False, True]


@pytest.mark.parametrize(
    "reply",
    [
        says(None, finish="length", reasoning_content="Let me think"),
        says(None, ("submit", ""), finish="length"),
        says(None, ("unlock", '{"code": "12'), finish="length"),
        says('Should I {"tool": "smash"}? No, since', finish="length"),
    ],
)
def test_a_reply_that_was_cut_runs_nothing_and_the_model_is_told(reply):
    played, server = play(reply, says(None, SUBMIT))
    assert "cut off" in server.requests[1]["messages"][-1]["content"]
    assert (played.grade.reward, played.agents["keeper"].meter.events["cut"]) == (0, 1)


@pytest.mark.parametrize(
    "reply",
    [
        says(f"<function=unlock>\n<parameter=code>\n{CODE}\n</parameter>\n</function>"),
        says(None, ("unlock", json.dumps(json.dumps({"code": CODE})))),
        says(None, ("look", ""), UNLOCK),
        says("\ud83d", UNLOCK, reasoning='{"tool": "smash"} \udc00'),
        says([{"type": "reasoning", "text": '{"tool": "smash"}'}], UNLOCK),
    ],
)
def test_odd_but_clear_replies_do_what_they_say(reply):
    assert play(reply, says(None, SUBMIT))[0].grade.solved


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), -5, 10**400, "many", [], {}, None])
def test_odd_usage_counts_as_nothing(odd):
    usage = {"prompt_tokens": odd, "completion_tokens": "7", "cost": odd}
    played, _ = play(says(None, SUBMIT, usage=usage | {"prompt_tokens_details": odd}))
    assert played.agents["keeper"].meter.spend == Spend(completion_tokens=7)
