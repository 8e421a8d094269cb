"""What another site, or a page that asks for too much, is refused."""

import pytest
from model_server import ModelServer, fails
from toy import TASK
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.web.guard import MAX_BODY_BYTES

RACE = {"task": TASK, "agents": ["oracle"]}


def test_only_requests_to_a_loopback_name_are_answered(serve, tmp_path):
    console = serve(tmp_path)
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:80"):
        assert console.get("/api/runs", headers={"Host": host}).status_code == 200
    for host in ("site.invalid", "localhost.site.invalid", "127.0.0.1.invalid", "a@localhost", ""):
        for path in ("/", "/api/runs"):
            assert console.get(path, headers={"Host": host}).status_code == 403


def test_requests_from_other_origins_start_nothing_and_read_nothing(serve, tmp_path):
    console = serve(tmp_path)
    own = str(console.base_url)
    origins = ("http://site.invalid", "null", "http://127.0.0.1:1", f"{own}.invalid", "")
    foreign = [{"Origin": origin} for origin in origins]
    foreign += [{"Sec-Fetch-Site": site} for site in ("cross-site", "same-site")]
    for headers in foreign:
        assert console.post("/api/races", json=RACE, headers=headers).status_code == 403
        assert console.get("/api/runs", headers=headers).status_code == 403
        assert console.options("/api/races", headers=headers).status_code == 403
    assert list(tmp_path.iterdir()) == []
    assert console.post("/api/races", json=RACE, headers={"Origin": own}).status_code == 200


def test_no_websocket_is_accepted(serve, tmp_path):
    address = serve(tmp_path).base_url.copy_with(scheme="ws")
    with pytest.raises(InvalidStatus, match="403"), connect(str(address), proxy=None):
        pass


def test_a_link_may_open_the_front_page_but_not_frame_it(serve, tmp_path):
    response = serve(tmp_path).get("/", headers={"Sec-Fetch-Site": "cross-site"})
    policy = response.headers["Content-Security-Policy"]
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in policy
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_body_must_be_json_of_a_stated_and_bounded_size(serve, tmp_path):
    console = serve(tmp_path)
    as_json = {"Content-Type": "application/json"}
    assert console.post("/api/races", data=RACE).status_code == 415
    assert console.post("/api/races", content=iter([b"{}"]), headers=as_json).status_code == 411
    too_large = b" " * (MAX_BODY_BYTES + 1)
    assert console.post("/api/races", content=too_large, headers=as_json).status_code == 413
    for broken in (b"{", b"[" * 100_000, b"\xff", b'{"task": "\\ud800", "agents": ["x"]}'):
        assert console.post("/api/races", content=broken, headers=as_json).status_code == 400


def test_a_page_cannot_read_outside_the_folder(serve, toy_runs):
    console = serve(toy_runs / "team")
    assert console.get("/api/run", params={"run": "later"}).status_code == 200
    for name in ("../baselines", str(toy_runs / "baselines"), "later/../../baselines", "a\0b"):
        for path in ("run", "episodes", "live", "export/run.json", "training"):
            assert console.get(f"/api/{path}", params={"run": name}).status_code == 404
    assert console.get("/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("races", {**RACE, "agents": ["toy:oracle"]}, "Unknown agent 'toy:oracle'"),
        ("races", {**RACE, "agents": ["oracle", "noop", "partial"]}, "at most 2"),
        ("races", {**RACE, "task": "scenario.yaml"}, "is not a task id"),
        ("plays", {"task": "toy/back-door/easy/train/0.yaml"}, "is not a task id"),
        ("plays", {"task": "toy/back-door/easy/heldout/0"}, "Held-out tasks"),
        ("plays", {"task": TASK, "corpus": "docs"}, "corpus: Extra inputs"),
        ("plays", {"task": TASK, "roles": "pilot"}, "Unknown role 'pilot'"),
    ],
)
def test_a_page_names_no_module_file_or_option(serve, tmp_path, route, body, cause):
    response = serve(tmp_path).post(f"/api/{route}", json=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]
    assert list(tmp_path.iterdir()) == []


def test_a_key_goes_to_its_own_server_and_nowhere_else(serve, tmp_path, monkeypatch):
    key = "sk-0123456789abcdefghij"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with ModelServer(fails(401, f"Wrong key: {key}")) as own, ModelServer(fails(500)) as other:
        console = serve(tmp_path, ChatAgents("big", Endpoint("big", own.url)))
        race = {"task": TASK, "agents": ["big"]}
        assert console.post("/api/races", json={**race, "base_url": other.url}).status_code == 400
        run = console.post("/api/races", json=race).json()
        while (state := console.get("/api/live", params=run).json())["running"]:
            pass
    assert own.authorization == f"Bearer {key}"
    assert other.requests == []
    assert "Wrong key" in state["recent"][0]["unscored"]

    params = {**run, "task": TASK, "id": state["recent"][0]["id"]}
    exports = ("export/run.json", "export/episodes.csv", "export/report.html")
    for path in ("runs", "run", "live", "episodes", "episode", "agents", *exports):
        response = console.get(f"/api/{path}", params=params)
        assert response.status_code == 200
        assert key not in response.text
