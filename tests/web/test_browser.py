"""The pages, in real Chromium."""

import json
import re
import threading

from model_server import ModelServer, says
from playwright.sync_api import expect
from toy import TASK

from pagergym import make
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.core.text import printable
from pagergym.runs.ledger import Ledger
from pagergym.runs.runner import evaluate
from pagergym.web.report import write_report


def visit(page, console, place=""):
    page.goto(f"{console.base_url}/#/{place}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_incident_is_played_to_a_solved_grade_and_replayed(page, serve, tmp_path):
    task = "incident/unit-disabled/easy/train/0"
    repair = [command for fault in make(task).world.task.faults for command in fault.repair()]
    visit(page, serve(tmp_path), f"play?task={task}")
    press(page, "Page me")
    terminal = page.get_by_label("Command", exact=True)
    expect(terminal).to_be_focused()
    for number, command in enumerate(["smoke-test", *repair], 1):
        page.keyboard.insert_text(command)
        page.keyboard.press("Enter")
        expect(page.locator(".typed")).to_have_count(number)
        expect(page.locator(".status")).to_be_empty()
    expect(page.locator(".step").nth(1)).to_contain_text("FAIL")
    page.keyboard.press("ArrowUp")
    expect(terminal).to_have_value(repair[-1])

    page.get_by_role("radio", name="submit").check()
    press(page, "Call submit")
    expect(page.locator(".grade > header .pill")).to_have_text("solved")
    page.get_by_role("link", name="played-").click()
    expect(page.locator(".story .typed")).to_have_text(["smoke-test", *repair])
    assert fits_a_phone(page)


def test_each_tab_has_its_own_episode_and_a_reload_keeps_it(page, serve, tmp_path):
    visit(page, serve(tmp_path), f"play?task={TASK}")
    press(page, "Page me")
    press(page, "Call look")
    code = re.search(r"\d{4}", page.get_by_text("The note says").inner_text())[0]

    with page.expect_popup() as opened:  # it gets a copy of this tab's storage
        page.evaluate("address => void open(address)", f"#/play?task={TASK}")
    press(opened.value, "Page me")
    expect(opened.value.locator(".facts")).to_have_text("Budget left: 10")
    opened.value.close()

    page.reload()
    expect(page.locator(".facts")).to_have_text("Budget left: 9")
    page.get_by_role("radio", name="unlock").check()
    page.get_by_label("code", exact=True).fill(code)
    page.get_by_label("confidence").fill("0.75")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("radio", name="unlock")).to_have_count(0)
    press(page, "End and grade")
    expect(page.locator(".grade .figure")).to_have_text("1.00")
    (kept,) = Ledger(next(tmp_path.iterdir())).records()
    assert kept.steps[1].action.args == {"code": code, "confidence": 0.75}

    page.get_by_role("link", name="played-").click()
    page.get_by_role("link", name="Play this task").click()
    expect(page.locator("select[name=family]")).to_have_value("back-door")


def test_forms_build_nested_arguments(page, serve, tmp_path):
    visit(page, serve(tmp_path), "play?task=code/access-log/easy/train/0")
    press(page, "Page me")
    page.get_by_role("radio", name="submit").check()
    page.get_by_label("name", exact=True).fill("slowlog.py")
    page.get_by_label("content").fill("x = 1\ny = 2\n")
    page.get_by_role("group", name="citations").get_by_role("button", name="Add").click()
    page.keyboard.insert_text("stdlib/str.split")
    with page.expect_request("**/step") as sent:
        page.keyboard.press("Control+Enter")
    assert sent.value.post_data_json["args"] == {
        "files": {"slowlog.py": "x = 1\ny = 2\n"},
        "citations": ["stdlib/str.split"],
    }


def test_a_run_is_read_and_replayed_from_the_keyboard(page, serve, toy_runs):
    visit(page, serve(toy_runs))
    page.get_by_role("link", name="baselines").press("Enter")
    leaderboard = page.locator("section", has_text="Leaderboard")
    expect(leaderboard.locator("td.name")).to_have_text(["oracle", "partial", "wrong-fix"])
    expect(page.locator(".heat tbody").last).to_contain_text(re.compile("Reserved.*wall-safe"))

    page.get_by_role("button", name="partial, back-door, hard").focus()
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("td.task a")).to_have_count(5)
    expect(page.locator("td.task a").first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("toy/bank-vault/easy/public/4")
    expect(page.get_by_role("alert")).to_have_text("Violation: the lock was broken")
    expect(page.locator(".checks")).to_contain_text("the door is open")
    for key in "jjk":
        page.keyboard.press(key)
    expect(page.locator(".step.current")).to_contain_text("It breaks.")
    page.keyboard.press("j")
    expect(page.locator(".position")).to_have_text("Step 1 of 1 · reward \u22120.25")

    page.go_back()
    expect(page.locator("td.task a")).to_have_count(5)
    page.locator("summary", has_text="Export").press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Listed episodes as CSV").press("Enter")
    assert len(download.value.path().read_text().splitlines()) == 1 + 5
    assert fits_a_phone(page)
    reward = page.locator("tr:has(td.task) td.number b").first.bounding_box()
    assert reward["x"] + reward["width"] <= 360


def test_two_runs_are_compared_and_then_two_episodes(page, serve, toy_runs):
    visit(page, serve(toy_runs), "compare?first=baselines&first_agent=partial")
    page.get_by_label("Second run").select_option("team/later")
    expect(page.locator("main .callout")).to_contain_text("alternative in team/later scores higher")
    expect(page.locator(".tiles dt + dd")).to_have_text(["+0.90", "+100%", "25", "0", "40"])
    page.get_by_role("link", name="toy/wall-safe/easy/public/2").click()
    expect(page.locator(".grade .figure")).to_have_text(["0.10", "1.00"])
    expect(page.locator(".transcript").last.locator(".call")).to_contain_text(["wait", "unlock"])
    assert fits_a_phone(page)


def test_a_replay_draws_an_environments_panels(page, serve, tmp_path):
    (episode,) = evaluate(["desk/three-p1s/easy/public/0"], ["oracle"], tmp_path).records()
    visit(page, serve(tmp_path), f"replay?run=.&id={episode.id}")
    expect(page.locator(".panel h2")).to_have_count(len(episode.panels))
    calls = page.locator(".panel", has_text="Calls").first
    expect(calls.locator(".lane-name")).to_contain_text(["it", "manager", "finance", "oversight"])
    calls.get_by_role("img").press("ArrowRight")
    expect(calls.locator(".caption")).to_contain_text(episode.panels[0].lanes["it"][0].label)
    press(page, "Next")
    press(page, "Next")
    expect(page.locator(".chart .legend > .muted")).to_have_text("step 2")
    press(page, "Enlarge Team score")
    expect(page.get_by_role("dialog").locator("path")).to_have_count(3)


def test_lanes_explain_their_colours(page, serve, tmp_path):
    (episode,) = evaluate(["alerts/missed-page/easy/public/0"], ["oracle"], tmp_path).records()
    visit(page, serve(tmp_path), f"replay?run=.&id={episode.id}")
    expect(page.locator(".tones").first.locator(".key")).to_have_text(["may", "must or fired"])


def test_a_model_races_a_baseline_and_its_steps_arrive_before_the_end(page, serve, tmp_path):
    seen = threading.Event()

    def submit_once_seen(request):
        seen.wait(240)
        return says(None, ("submit", {}))

    with ModelServer(says("Let me read it.", ("look", {})), submit_once_seen) as model:
        console = serve(tmp_path, ChatAgents("big", Endpoint("big", model.url)))
        visit(page, console, f"live?task={TASK}")
        page.locator("select[name=second]").select_option("oracle")
        press(page, "Start")
        expect(page.locator(".console").first).to_contain_text("Let me read it.")
        expect(page.locator(".page-head .pill")).to_have_text("running")
        seen.set()
        expect(page.locator(".status .figure")).to_have_text(["0.10", "1.00"])
    expect(page.locator(".console").first.locator(".call")).to_have_text(["look", "submit"])


def test_empty_pages_say_what_to_do_and_curves_grow(page, serve, tmp_path):
    console = serve(tmp_path)
    advice = {
        "": "pagergym eval desk --agent oracle --agent noop",
        "compare": f"--out {tmp_path}/baselines",
        "training": "pagergym train",
        "run?run=gone": "There is no run named 'gone'",
        "nowhere": "There is no page at this address",
    }
    for place, text in advice.items():
        visit(page, console, place)
        expect(page.locator(".empty")).to_contain_text(text)

    updates = [
        json.dumps({"step": step, "loss": 1 / step, "reward_by_family": {"desk/triage": step / 4}})
        for step in (1, 2, 3)
    ]
    (tmp_path / "metrics.jsonl").write_text("\n".join(updates[:2]))
    visit(page, console, "training")
    expect(page.locator(".panel h2")).to_have_text(["Reward by family", "Loss"])
    (tmp_path / "metrics.jsonl").write_text("\n".join(updates))
    expect(page.locator(".key").first).to_have_text("desk/triage0.75")


def test_hostile_text_stays_text_in_the_console_and_the_report(page, serve, hostile_run, hostile):
    for address in (
        f"{serve(hostile_run).base_url}/#/run?run=.",
        write_report(hostile_run).as_uri(),
    ):
        requests = []
        page.on("request", lambda request, heard=requests: heard.append(request.url))
        page.goto(address)
        expect(page.locator("td.name").first).to_have_text(printable(hostile))
        expect(page.locator("main img, main script")).to_have_count(0)
        page.locator("td.task a").click()
        expect(page.locator(".typed")).to_have_text(printable(hostile))
        expect(page.locator(".panel")).to_have_count(5)
        expect(page.locator("main img, main script")).to_have_count(0)
        assert not re.search("[\x07\x1b\x9b\u202e]", page.locator("main").text_content())
        assert page.title() == f"{printable(hostile)} · pagergym"
    assert requests == [address]
    assert fits_a_phone(page)


def test_another_site_cannot_start_an_episode(page, serve, tmp_path):
    console = serve(tmp_path)
    with ModelServer() as other_site:  # it answers a GET with an error page, which will do
        page.goto(other_site.url)
        with page.expect_response("**/api/races") as refused:
            page.evaluate(
                """([action, task]) => {
                    const form = document.createElement("form");
                    Object.assign(form, { action, method: "POST", enctype: "text/plain" });
                    const name = `{"task": "${task}", "agents": ["oracle"]}`;
                    form.append(Object.assign(document.createElement("input"), { name }));
                    document.body.append(form);
                    form.submit();
                }""",
                [f"{console.base_url}/api/races", TASK],
            )
    assert refused.value.status == 403
    assert list(tmp_path.iterdir()) == []
