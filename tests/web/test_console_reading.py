"""Pages give the figures that they say they give, and Back finds them as they were left."""

import csv
import json

from playwright.sync_api import expect
from toy import TASK, ToyWorld

from pagergym.core.messages import Grade
from pagergym.core.world import Briefing
from pagergym.runs.ledger import Ledger, LedgerWriter
from pagergym.runs.records import EpisodeRecord


def test_a_chosen_cell_leaves_the_scores_whole_and_back_restores_the_view(page, serve, toy_runs):
    page.set_viewport_size({"width": 800, "height": 320})
    page.goto(f"{serve(toy_runs).base_url}/#/")
    page.get_by_label("Filter the runs").fill("base")
    page.get_by_role("link", name="baselines").click()
    page.get_by_role("radio", name="Solved").check()
    cell = page.get_by_role("button", name="partial, wall-safe, hard")
    cell.evaluate("cell => cell.closest('.scroller').scrollIntoView()")
    cell.focus()
    assert cell.evaluate("cell => cell.closest('.scroller').scrollTop") > 0
    expect(page.locator(".heat th.agent").first).to_be_in_viewport(ratio=0.9)
    cell.click()
    expect(page.locator("td.task a")).to_have_count(5)

    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Scores as CSV").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["episodes"] for row in rows if row["part"] == "all"] == ["65"] * 3

    page.locator("select[name=family]").select_option("")
    page.locator("select[name=level]").select_option("")
    button = page.get_by_role("button", name="Show more")
    button.click()
    expect(page.locator("td.task a")).to_have_count(65)
    link = page.locator("td.task a").nth(55)
    link.evaluate("link => link.scrollIntoView({ block: 'center' })")
    left_at = page.evaluate("scrollY")
    link.click()
    expect(page.locator(".grade")).to_be_visible()
    page.go_back()
    expect(page.locator("td.task a")).to_have_count(65)
    assert page.evaluate("scrollY") == left_at
    expect(page.locator("select[name=agent]")).to_have_value("partial")
    expect(page.get_by_role("radio", name="Solved")).to_be_checked()
    page.go_back()
    expect(page.get_by_label("Filter the runs")).to_have_value("base")


def test_tiers_go_by_difficulty_and_a_cell_lists_its_own_environment(page, serve, tmp_path):
    cells = [("one", "expert"), ("one", "easy"), ("two", "easy"), ("two", "drill")]
    with LedgerWriter(tmp_path) as writer:
        writer.declare(agents={"mine": {}}, versions={}, overrides={})
        for env, tier in cells:
            task = f"{env}/poison/{tier}/train/0"
            place = {"env": env, "family": "poison", "tier": tier, "split": "train"}
            writer.add(
                EpisodeRecord(id=task, task=task, agent="mine", grade=Grade(reward=0), **place)
            )
    assert list(Ledger(tmp_path).summary()["mine"].by_tier) == ["drill", "easy", "expert"]
    page.goto(f"{serve(tmp_path).base_url}/#/run?run=.")
    expect(page.locator(".heat th[scope=col]")).to_have_text(["drill", "easy", "expert"])
    page.get_by_role("button", name="mine, poison, easy").last.click()
    expect(page.locator("td.task a")).to_have_text(["two/poison/easy/train/0"])
    page.reload()
    expect(page.locator("td.task a")).to_have_text(["two/poison/easy/train/0"])


def test_compare_names_what_a_bookmark_has_lost(page, serve, toy_runs):
    address = serve(toy_runs).base_url
    lost = {
        "first=gone&second=baselines": "There is no run named gone",
        "first=baselines&first_agent=partial&second_agent=big": "baselines has no agent named big",
    }
    for query, message in lost.items():
        page.goto(f"{address}/#/compare?{query}")
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator(".tiles")).to_have_count(0)
    page.get_by_label("Second agent").select_option("oracle")
    expect(page.locator("main .callout")).to_contain_text("oracle scores higher than partial")


def test_the_legend_gives_no_value_past_the_end_of_a_run(page, serve, tmp_path):
    for name, updates in (("long", 4), ("short", 2)):
        (tmp_path / name).mkdir()
        lines = [json.dumps({"step": n, "loss": n * 10}) for n in range(1, updates + 1)]
        (tmp_path / name / "metrics.jsonl").write_text("\n".join(lines))
    page.goto(f"{serve(tmp_path).base_url}/#/training?run1=long&run2=short")
    expect(page.locator(".key")).to_have_text(["long40", "shortended at step 2 on 20"])
    page.locator(".plot-area").press("Home")
    expect(page.locator(".key")).to_have_text(["long10", "short10"])


def test_live_follows_the_steps_on_a_phone(page, serve, tmp_path, monkeypatch):
    monkeypatch.setattr(ToyWorld, "briefing", lambda world, role: Briefing("", "A page.\n" * 20))
    console = serve(tmp_path)
    race = console.post("/api/races", json={"task": TASK, "agents": ["oracle", "partial"]}).json()
    while console.get("/api/live", params=race).json()["running"]:
        pass
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{console.base_url}/#/follow?run={race['run']}")
    expect(page.locator(".status .figure")).to_have_count(2)
    expect(page.get_by_text("Submitted.")).to_be_in_viewport()
