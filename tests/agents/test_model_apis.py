import pytest
import toy
from model_server import Answer, ModelServer, fails
from strict_models import STRICT, solved_incident

from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.agents.meter import Spend
from pagergym.agents.prices import Price, priced
from pagergym.runs.runner import evaluate

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}
EFFORTS = {
    "chat": {"reasoning_effort": "high"},
    "responses": {"reasoning": {"effort": "high", "summary": "auto"}, "store": False},
    "anthropic": {"output_config": {"effort": "high"}, "thinking": {"type": "adaptive"}},
}


def run(folder, task, *answers, **settings):
    with ModelServer(*answers) as server:
        endpoint = Endpoint("m", server.url, backoff=0, **settings)
        agents = ChatAgents("m", endpoint, system_prompt="Be kind.")
        ledger = evaluate([task], [agents], folder)
    return next(ledger.records()), server, ledger.info().agents["m"]


@pytest.mark.parametrize("api", STRICT)
def test_an_incident_is_solved_with_every_turn_sent_back_as_it_came(tmp_path, monkeypatch, api):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
    task, calls, reward = solved_incident()
    chosen = {"reasoning_effort": "high", "extra_body": {"top_k": 5}}
    record, server, settings = run(
        tmp_path, task, STRICT[api](calls), api=api, price=Price(10, 100, 1), **chosen
    )
    assert (record.grade.solved, record.grade.reward) == (True, reward)
    assert server.paths == [PATHS[api]] * len(calls)
    assert server.authorization.endswith("anthropic" if api == "anthropic" else "openai")
    assert server.requests[-1].items() >= (EFFORTS[api] | {"top_k": 5}).items()
    assert "\\n\\nBe kind." in str(server.requests[-1])
    assert settings.items() >= (chosen | {"system_prompt": "Be kind."}).items()
    assert "I ponder." in record.steps[0].action.reasoning
    assert (record.tool_calls, record.events["replies"]) == ("native", len(calls))
    spent = [record.prompt_tokens, record.cached_tokens, record.reasoning_tokens, record.cost]
    assert spent == pytest.approx([len(calls) * each for each in (1000, 600, 20, 0.0096)])
    if api == "anthropic":
        last = server.requests[-1]
        assert "cache_control" in last["system"][-1]
        assert "cache_control" in last["messages"][-1]["content"][-1]
        assert str(last).count("cache_control") == 2


@pytest.mark.parametrize(
    ("api", "failed", "cut"),
    [
        (
            "responses",
            {"status": "failed", "output": [], "error": {"code": "server_error"}},
            {"output": [], "incomplete_details": {"reason": "max_output_tokens"}},
        ),
        (
            "anthropic",
            {"type": "error", "error": {"type": "overloaded_error"}},
            {
                "content": [{"type": "tool_use", "id": "a", "name": "smash", "input": {}}],
                "stop_reason": "max_tokens",
            },
        ),
    ],
)
def test_each_api_retries_an_error_in_a_200_and_sees_a_cut(tmp_path, api, failed, cut):
    record, server, _ = run(tmp_path, toy.TASK, fails(529), Answer(failed), Answer(cut), api=api)
    assert (len(server.requests), record.events["cut"], record.grade.violations) == (12, 10, [])


def test_where_a_price_comes_from():
    spend, own, mine = Spend(10_000, 1000), "http://127.0.0.1:8000/v1", Price(1, 1)
    listed = priced(spend, "gpt-4o-2024-08-06", "https://api.openai.com/v1", mine).cost
    assert listed == pytest.approx(0.035)
    assert priced(spend, "gpt-4o-2024-08-06", own, None).cost == listed
    assert priced(spend, "gpt-4o-2024-08-06", own, mine).cost == pytest.approx(0.011)
    assert priced(Spend(10_000, cost=0.5), "gpt-4o-2024-08-06", own, mine).cost == 0.5
    assert priced(spend, "home-made", own, None).cost is None
