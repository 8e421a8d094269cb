"""A replay says why an episode got its grade."""

import re

import pytest
from playwright.sync_api import expect
from toy import TOY, ToyWorld

from pagergym.core.messages import Check
from pagergym.core.panels import Span, Timeline
from pagergym.core.world import Verdict
from pagergym.envs import registry
from pagergym.envs.outage.panels import fleet_map
from pagergym.runs.runner import evaluate
from pagergym.systems.company.members import Member
from pagergym.web.report import write_report

REASON = "the third pin is stuck"
PUBLIC = "toy/back-door/easy/public/0"


@pytest.fixture
def reasons(monkeypatch):
    """The toy's grader gives a reason, and quotes the task in what it names."""

    def grade(world, usage):
        split = world.task.id.split
        return Verdict(
            parts={"looked": 0.05, "opened": 0.0},
            shares={"looked": 0.5, "opened": 0.0},
            solved=False,
            checks=[Check(name=f"the {split}-door is open", passed=False, detail=REASON)],
            violations=[f"the {split}-lock was broken"] if world.state["smashed"] else [],
        )

    monkeypatch.setattr(ToyWorld, "grade", grade)
    monkeypatch.setattr(TOY, "part_notes", {"looked": "Reading the note."})


def test_a_public_replay_gives_reasons_and_explains_parts(page, serve, tmp_path, reasons):
    (episode,) = evaluate([PUBLIC], ["wrong-fix"], tmp_path).records()
    page.goto(f"{serve(tmp_path).base_url}/#/replay?run=.&id={episode.id}")
    expect(page.locator(".checks")).to_contain_text(REASON)
    expect(page.locator(".parts .hint")).to_contain_text(["Reading the note.", "A violation makes"])
    expect(page.locator(".parts .bar").first).to_have_attribute("title", "50% of this part")
    assert REASON not in page.locator(".story").text_content()


def test_play_gives_reasons_only_at_the_end(serve, tmp_path, reasons):
    console = serve(tmp_path)
    path = "/api/plays/" + console.post("/api/plays", json={"task": PUBLIC}).json()["id"]
    for tool in ("look", "submit"):
        while not (state := console.get(path)).json()["turn"]:
            pass
        assert REASON not in state.text
        console.post(f"{path}/step", json={"tool": tool}).raise_for_status()
    while not (state := console.get(path).json())["over"]:
        pass
    assert state["grade"]["checks"][0]["detail"] == REASON
    assert state["part_notes"]["looked"] == "Reading the note."


def test_the_report_quotes_nothing_of_a_held_out_task(tmp_path, monkeypatch, reasons):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "a long secret")
    evaluate([PUBLIC, PUBLIC.replace("public", "heldout")], ["wrong-fix"], tmp_path)
    text = write_report(tmp_path).read_text("utf-8")
    assert set(re.findall(r"(\w+)-(?:lock was|door is)", text)) == {"public"}
    assert text.count(REASON) == 1
    assert '"held out, so not named":1' in text


@pytest.mark.parametrize("name", ["alerts", "code", "desk", "incident", "outage", "patch"])
def test_every_part_of_every_environment_is_explained(name):
    environment = registry.environment(name)
    assert set(environment.parts) <= set(environment.part_notes)


def test_the_map_and_the_timeline_follow_the_budget_spent(page, serve, tmp_path, monkeypatch):
    members = [Member("web1", "", ("api",)), Member("pg1", "", ("db", "dns"))]
    states = ["up", "down", "down", "failed: postgresql", "up"]
    health = {minute: {"web1": "up", "pg1": state} for minute, state in enumerate(states, -1)}
    timeline = Timeline(
        title="Harm",
        x_label="minute",
        follows="budget",
        lines={"own": [(-1, 0), (1, 7), (3, 2)], "reference": [(-1, 0), (1, 4), (3, 0)]},
        lanes={"agent": [Span(start=1, end=7, label="promote")]},
    )
    monkeypatch.setattr(ToyWorld, "panels", lambda world: [fleet_map(members, health), timeline])
    (episode,) = evaluate([PUBLIC], ["oracle"], tmp_path, budget=20).records()
    page.goto(f"{serve(tmp_path).base_url}/#/replay?run=.&id={episode.id}")
    expect(page.locator(".node .state")).to_have_text(["up", "down"])
    expect(page.locator(".node").last.locator(".span")).to_have_count(4)

    page.keyboard.press("j")
    page.keyboard.press("j")  # after look, which costs 1
    expect(page.locator(".timeline .key")).to_have_text(["own7", "reference4"])
    lines = page.locator(".timeline .step-cursor").all()
    above, below = (line.bounding_box()["x"] for line in lines)
    assert above == pytest.approx(below, abs=1)
    page.keyboard.press("j")  # after unlock, which costs 2
    expect(page.locator(".node .state")).to_have_text(["up", "up"])
    expect(page.locator(".map + .caption")).to_contain_text("At minute 3.")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
