import csv

import pytest
from model_server import ModelServer, says
from playwright.sync_api import expect
from toy import TASK

from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.agents.prices import Price
from pagergym.runs.runner import evaluate
from pagergym.web.report import write_report


def test_the_report_plots_cost_tallies_causes_and_warns(page, serve, tmp_path):
    with ModelServer(says("I would look.")) as server:
        agents = [
            ChatAgents(name, Endpoint(name, server.url, price=Price(rate, 0)), "native")
            for name, rate in (("cheap", 10), ("dear", 200))
        ]
        evaluate([TASK], [*agents, "oracle", "wrong-fix"], tmp_path)
    page.goto(write_report(tmp_path).as_uri())
    plot = page.locator("section", has_text="Reward against cost")
    expect(plot.locator(".key")).to_contain_text(["for $0.0100", "for $0.2000"])
    cheap, dear = (dot.bounding_box()["x"] for dot in plot.locator("path.dot").all())
    assert cheap < dear
    causes = page.locator("section", has_text="Why they failed")
    expect(causes.locator("tr", has_text="no valid call").locator("td").nth(1)).to_have_text("1")
    expect(causes).to_contain_text("violation: the lock was broken")
    expect(page.locator(".callout").first).to_contain_text("--tool-calls text")

    console = serve(tmp_path)
    for name, column in (("scores", "cost_per_episode"), ("episodes", "cost")):
        text = console.get(f"/api/export/{name}.csv", params={"run": "."}).text
        costs = {row["agent"]: row[column] for row in csv.DictReader(text.splitlines())}
        assert (float(costs["dear"]), costs["oracle"]) == (pytest.approx(0.2), "")
