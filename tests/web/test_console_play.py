"""Play loses nothing that was typed, and does nothing that was not meant."""

import pytest
from playwright.sync_api import expect
from toy import TASK, ToyWorld

from pagergym.core.tools import Args, Result, Tool
from pagergym.runs.ledger import Ledger

LONG = "\n".join(f"line {number}" for number in range(80))


class Shell(Args):
    """Run a command."""

    command: str


class Review(Args):
    """Have files looked at."""

    title: str
    files: dict[str, str]


@pytest.fixture
def play(page, serve, tmp_path, monkeypatch):
    """Starts the toy with a terminal and a nested form among its tools."""
    usual = ToyWorld.tools
    more = [
        Tool("shell", Shell, lambda args: Result(f"ran {args.command}")),
        Tool("review", Review, lambda args: Result("One finding.")),
    ]
    monkeypatch.setattr(ToyWorld, "tools", lambda world, role: [*usual(world, role), *more])

    def start(roles=""):
        page.goto(f"{serve(tmp_path).base_url}/#/play?task={TASK}")
        page.get_by_text("More options").click()
        page.get_by_label("Roles", exact=True).fill(roles)
        button(page, "Page me").click()
        expect(page.locator(".toolbox")).to_be_visible()

    return start


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def wait_for_turn(page, budget):
    expect(page.locator(".facts")).to_have_text(f"Budget left: {budget}")
    expect(page.locator(".status")).to_be_empty()


def test_typed_work_survives_and_is_not_dropped_without_asking(page, play):
    play()
    terminal = page.get_by_label("Command", exact=True)
    terminal.fill("uptime")
    terminal.press("Enter")
    wait_for_turn(page, 9)
    terminal.fill("half a comm")
    for key, shown in (("Down", "half a comm"), ("Up", "uptime"), ("Down", "half a comm")):
        terminal.press(f"Arrow{key}")
        expect(terminal).to_have_value(shown)
    page.get_by_role("radio", name="review").check()
    page.get_by_label("name", exact=True).fill("fix.py")
    page.get_by_label("content").fill(LONG)

    page.reload()
    expect(page.get_by_label("content")).to_have_value(LONG)
    page.get_by_label("title").fill("Mine")
    page.get_by_role("link", name="Runs").click()
    expect(page.locator("h1")).to_have_text("Runs")
    page.get_by_role("link", name="Play", exact=True).click()
    expect(page.get_by_label("title")).to_have_value("Mine")
    expect(page.get_by_label("name", exact=True)).to_have_value("fix.py")
    expect(terminal).to_have_value("half a comm")

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    button(page, "End and grade").click()
    assert asked == ["What you typed for shell, review was not sent. End without it?"]
    terminal.fill("")
    page.set_viewport_size({"width": 360, "height": 740})
    button(page, "Call review").click()
    wait_for_turn(page, 8)
    expect(page.get_by_text("One finding.")).to_be_in_viewport()
    button(page, "End and grade").click()
    expect(page.locator(".grade .figure")).to_be_in_viewport()
    assert len(asked) == 1


def test_a_slip_of_the_hand_calls_nothing_and_keeps_the_grade(page, play, tmp_path):
    play()
    button(page, "Call look").click()
    wait_for_turn(page, 9)
    button(page, "Call look").hover()
    page.mouse.down(click_count=2)  # the second half of a double click, after a quick step
    page.mouse.up(click_count=2)
    page.get_by_role("radio", name="unlock").check()
    page.get_by_label("confidence").fill("0.5")
    page.keyboard.press("Enter")

    page.get_by_role("radio", name="spin").check()
    button(page, "Call spin").click()
    expect(button(page, "Interrupt")).to_be_visible()
    page.reload()
    button(page, "Interrupt").click()
    wait_for_turn(page, 8)

    page.set_viewport_size({"width": 360, "height": 500})
    page.get_by_role("radio", name="submit").check()
    button(page, "Call submit").click()
    expect(page.locator(".grade .figure")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator(".grade .figure")).to_be_in_viewport()
    (kept,) = Ledger(next(tmp_path.iterdir())).records()
    assert [step.action.tool for step in kept.steps] == ["look", "spin", "submit"]


def test_the_tools_say_whose_turn_it_is(page, play):
    play("keeper, scout")
    expect(page.locator(".toolbox h2")).to_have_text("It is the turn of keeper")
    page.get_by_role("radio", name="wait").check()
    button(page, "Call wait").click()
    expect(page.locator(".toolbox h2")).to_have_text("It is the turn of scout")
