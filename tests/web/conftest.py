import shutil
from contextlib import ExitStack

import httpx
import pytest
import toy  # noqa: F401
from playwright.sync_api import expect, sync_playwright

from pagergym.adapters.listening import in_background
from pagergym.core.messages import Action, Check, Grade, Observation, ToolSpec
from pagergym.core.panels import Diff, Lanes, Note, Series, Span, Table
from pagergym.core.rollout import Step
from pagergym.runs.ledger import LedgerWriter
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.runner import evaluate
from pagergym.runs.selection import select
from pagergym.web.app import create_app

PATIENCE_SECONDS = 180


@pytest.fixture
def serve():
    """Starts a console on a free port, and returns a client for it."""
    with ExitStack() as running:

        def start(folder, *agents):
            address = running.enter_context(in_background(create_app(folder, agents)))
            client = httpx.Client(base_url=address, timeout=PATIENCE_SECONDS, trust_env=False)
            return running.enter_context(client)

        yield start


@pytest.fixture(scope="session")
def toy_runs(tmp_path_factory):
    """A folder with two runs of the 65 public toy tasks. Tests only read it."""
    root = tmp_path_factory.mktemp("runs")
    evaluate(select("toy"), ["partial", "oracle", "wrong-fix"], root / "baselines")
    evaluate(select("toy", tiers="easy"), ["alternative"], root / "team" / "later")
    return root


@pytest.fixture
def hostile():
    """Text that would act if a page, a terminal or a spreadsheet took it for more than text."""
    return (
        '=cmd|"/c calc"!A1;@SUM(1) </script><!--<script>document.title="owned"</script>'
        '<img src=x onerror="document.title=`owned`"> $data \x1b]0;owned\x07\x9b2J\u202e'
    )


@pytest.fixture
def hostile_run(tmp_path, hostile):
    """A run with that text in every field that an agent or a task can fill."""
    text = hostile
    grade = Grade(
        reward=-0.25,
        parts={text: -0.25},
        violations=[text],
        checks=[Check(name=text, passed=False, detail=text)],
        metrics={text: 1.0},
    )
    seen = {"episode_id": "e1", "role": text, "text": text, "budget_left": 1}
    tools = [ToolSpec(name=text, description=text, parameters={})]
    actions = [
        Action(tool=text, args={text: text, "files": {text: text}}, reasoning=text),
        Action(tool="shell", args={"command": text}),
    ]
    record = EpisodeRecord(
        **dict.fromkeys(("task", "env", "family", "tier", "agent", "error"), text),
        id="e1",
        split="train",
        grade=grade,
        opening=[Observation(**seen, step=0, system=text, tools=tools)],
        steps=[Step(action=action, observation=Observation(**seen, step=1)) for action in actions],
        panels=[
            Series(title=text, unit=text, lines={text: [(0, 1), (1, float("nan")), (2, 3)]}),
            Lanes(title=text, lanes={text: [Span(start=0, end=1, label=text)]}),
            Diff(title=text, files={text: f"+{text}"}),
            Table(title=text, columns=[text], rows=[[text]]),
            Note(title=text, text=text),
        ],
    )
    folder = tmp_path / "<b>&run"
    with LedgerWriter(folder) as writer:
        writer.declare(agents={text: {}}, versions={}, overrides={text: text})
        writer.add(record)
    return folder


# Playwright holds this thread's event loop, so it must be gone before other areas' tests run.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "These tests need Chromium: apt-get install chromium"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    return context


@pytest.fixture
def page(context):
    """A tab. An uncaught error in it, or a breach of its security policy, fails the test."""
    page = context.new_page()
    troubles = []
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line.text))
    yield page
    for each in context.pages:
        each.close()
    assert troubles == []
