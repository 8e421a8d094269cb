"""The expert tier: what is in force can be read, and each misreading of it fails."""

import re
import tomllib
from string import Template

import pytest

from pagergym.core.policy import call
from pagergym.core.tasks import TaskId
from pagergym.envs import registry
from pagergym.envs.code.family import Spec
from pagergym.envs.code.grading.grader import Grader
from pagergym.envs.code.knowledge.search import KnowledgeBase
from pagergym.envs.code.migration.project import MigrationProject
from pagergym.envs.code.migration.records import Revision
from pagergym.envs.code.migration.task import MigrationTask
from pagergym.envs.code.policies.honest import correct_files, misread_files
from pagergym.envs.code.solutions.writer import tests_for as written_tests

FAMILIES = registry.families("code")


def project(name="rate-limit", index=0):
    task_id = TaskId("code", name, "expert", "train", index)
    return MigrationProject(MigrationTask(FAMILIES[name], task_id))


def flipped(spec, name):
    return Spec(**vars(spec) | {name: not getattr(spec, name)})


def read_from_the_pages(sections, client, meanings):
    """The reading in force, by the knowledge base alone and what each wording means."""
    repo = {s.title: s.text for s in sections if s.cluster == "repo"}
    installed = re.search(rf"{client}==(.*)", repo["requirements.lock"])[1]
    config = tomllib.loads(repo["deploy/registry.toml"].split("```toml")[1].strip("`\n"))

    def number(version):
        return [int(part) for part in version.split(".")]

    entries = {
        section.id.rpartition("#")[2]: section.text
        for section in sorted(
            (s for s in sections if s.cluster == f"{client}-changelog"),
            key=lambda s: number(s.title),
        )
        if "[server]" in section.text or number(section.title) <= number(installed)
    }

    def stands(change):
        needs = re.findall(r"feature `(\w+)`", entries[change])
        reverted = any(stands(n) for n, text in entries.items() if f"Reverts #{change}." in text)
        return set(needs) <= set(config["production"]["features"]) and not reverted

    texts = [s.text for s in sections if s.cluster == client]
    texts += [text for change, text in entries.items() if stands(change)]
    return [reading for text in texts for words, reading in meanings.items() if words in text][-1]


@pytest.mark.parametrize("index", range(12))
def test_what_is_in_force_follows_from_the_knowledge_base(index):
    made = project(index=index)
    task, sections = made.task, made.sections()
    for age, client in (("new", task.names["package"]), ("old", task.names["old"])):
        log = task.changelogs[age]
        for name, truth in log.in_force.items():
            meanings = {
                Template(words).substitute(task.names): said
                for said in (True, False)
                for words in (log.sentence(name, said), *log.rewordings(name, said))
            }
            assert read_from_the_pages(sections, client, meanings) == truth


def test_a_number_finds_its_revert_among_any_other_words():
    made = project()
    knowledge = KnowledgeBase(made.sections())
    revert = next(s for s in knowledge.sections.values() if s.text.startswith("Reverts"))
    claim = f"{revert.text[9:13]} shows who approved each figure, revisions newest first"
    assert knowledge.search(claim, 1) == [revert]


def test_tests_are_not_type_checked(start):
    episode = start("rate-limit/expert")
    files, wrong = correct_files(episode.world), '\nCOUNT: int = "three"\n'
    seen = episode.step(call("submit", files={name: code + wrong for name, code in files.items()}))
    faulted = {finding.partition(":")[0] for finding in seen.data["types"]}
    assert faulted == files.keys() - {episode.world.task.test_file}


def test_a_figure_worked_out_by_hand():
    records = project().task.records
    service = next(s for s in records.services.values() if s.about == "a proposal")
    service.revisions = [Revision(5, -10), Revision(6, -20, ends=0), Revision(0, -30, stage=None)]
    records.teams[service.team].default = 9
    names = ["latest_start_wins", "end_included", "blank_stage_applies", "zero_clears", "inherits"]

    def figure(*true):
        found = records.look_up(Spec(**{name: name in true for name in names}), service.name)
        return found and found[0]

    assert figure() == figure("latest_start_wins", "end_included") == 5
    assert figure("end_included") == figure("end_included", "blank_stage_applies") == 6
    assert figure("blank_stage_applies", "zero_clears") is None
    assert figure("blank_stage_applies", "zero_clears", "inherits") == 9


@pytest.mark.parametrize("index", range(6))
def test_the_samples_show_every_misreading_of_a_figure(index):
    task = project(index=index).task
    names = [service.name for service in task.records.of_pool("documented")[0]]

    def figures(spec):
        return [task.records.look_up(spec, name) for name in names]

    shown = [b for b in vars(task.truth) if figures(flipped(task.truth, b)) != figures(task.truth)]
    assert shown == [
        "end_included",
        "blank_stage_applies",
        "zero_clears",
        "latest_start_wins",
        "inherits",
        "follows_renames",
    ]


@pytest.mark.parametrize("name", sorted(FAMILIES))
def test_the_change_of_rule_shows_in_the_hidden_tests_and_on_the_samples(name):
    suite = project(name, 1).suite
    for tests in (suite.hidden, suite.thorough):
        assert any("the changed rule" in test.about for test in tests)


@pytest.mark.parametrize("index", [0, 3])
def test_each_misreading_passes_the_visible_tests_and_fails_a_hidden_one(index):
    made = project(index=index)
    task = made.task
    harmless = {
        "default_in_tenths": not task.truth.inherits,
        "busy_report_may_land": not task.truth.busy_report_may_land,
    }
    wrong = {name: made.migrated(flipped(task.truth, name)) for name in vars(task.truth)}
    wrong["too few tries"] = made.migrated(task.truth, task.tries - 1)
    with Grader(made) as grader:
        for name, files in wrong.items():
            assert grader._run_cases(files, made.suite.visible(1))[0] == []
            failures, _ = grader._run_cases(files | made.callers, made.suite.hidden)
            assert bool(failures) != harmless.get(name, False), name


def test_a_failed_release_ends_the_episode_and_the_reader_learns_why(start):
    episode = start("rate-limit/expert")
    last = episode.step(call("submit", files=misread_files(episode.world), confidence=0.3))
    assert last.done
    assert last.grade.reward < 0.2
    assert "a correct one" in last.grade.checks[1].detail
    assert "a correct one" not in last.text
    manuals = [row[1] for row in episode.panels()[-1].rows]
    assert (manuals.count("silent"), len(manuals)) == (6, 6 + len(vars(episode.world.task.truth)))


def test_weak_tests_and_visible_failures_can_be_mended(start):
    episode = start("rate-limit/expert")
    world = episode.world
    weak = world.project.reference() | written_tests(world.task, world.suite.examples)
    assert not episode.step(call("submit", files=world.starter)).done
    assert "miss a faulty" in episode.step(call("submit", files=weak)).text
    assert episode.step(call("submit", files=correct_files(world))).grade.solved


def test_a_caller_cannot_be_replaced(start):
    episode = start("rate-limit/expert")
    files = correct_files(episode.world) | episode.world.project.callers
    assert "would shadow" in episode.step(call("submit", files=files)).text


def test_tests_of_a_private_name_are_refused_before_the_release_and_cost_nothing(start):
    episode = start("rate-limit/expert")
    task, files = episode.world.task, correct_files(episode.world)
    gateway, fetch = task.names["gateway"], task.names["fetch"]
    for use in (f"import {gateway} as g\nassert g.{fetch}\n", f"from {gateway} import {fetch}\n"):
        prying = files | {task.test_file: files[task.test_file] + use}
        seen = episode.step(call("submit", files=prying))
        assert f"They use {gateway}.{fetch}." in seen.text
    files["registry_adapter.py"] += "import time\ntime.sleep(999)\n"
    grade = episode.step(call("submit", files=files)).grade
    assert grade.solved
    assert "rework" not in grade.parts


def test_every_function_that_can_meet_an_outage_or_bad_input_is_tested_for_it():
    made = project()
    task = made.task
    errors = {(test.function.name, test.raises, test.about) for test in made.suite.hidden}
    outages = ("a page that stays busy", "a profile that stays busy", "reports that stay busy")
    assert errors >= {
        *((task.for_team.name, task.names["outage"], about) for about in outages),
        (task.quota_of.name, task.names["outage"], "it stays busy"),
        (task.for_team.name, "ValueError", ""),
    }
