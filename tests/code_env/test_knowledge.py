import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pagergym
from pagergym.core.errors import InputError
from pagergym.core.policy import call
from pagergym.envs.code.knowledge import corpus
from pagergym.envs.code.knowledge.sections import MAX_SECTION_CHARS, split_markdown
from pagergym.envs.code.policies.honest import correct_files

SKILL = """---
Name: Zebra Runbook
description: What to do when the zebra queue stalls.
tags: Queues, paging
allowed-tools: [Bash]
---
# Draining

Cap each wait with `min`.

```sh
# not a heading
```

Restarting
----------
Restart the zebra workers.
"""


def ids(observation):
    return [section["id"] for section in observation.data["sections"]]


def test_search_ranks_filters_and_names_bad_tags(start):
    episode = start("retry-backoff/hard")
    best = episode.step(call("query_kb", claim="exponential backoff retries", top_k=2))
    assert ids(best)[0] == "guide/resilience#retries-and-exponential-backoff"
    tagged = episode.step(call("query_kb", claim="sorted order", required_tags=["STDLIB"]))
    assert "stdlib/sorted" in ids(tagged)
    assert all(found.startswith("stdlib/") for found in ids(tagged))
    assert ids(episode.step(call("query_kb", claim="the ?!"))) == []
    assert (
        "Did you mean 'guide'"
        in episode.step(call("query_kb", claim="a", required_tags=["guid"])).text
    )


def test_one_search_for_the_package_finds_all_that_the_task_needs(start):
    episode = start("retry-backoff/medium")
    library = episode.world.task.library
    found = episode.step(call("query_kb", claim=library.package, top_k=6)).text
    assert all(library.names[role] in found for role in ("lookup", "stage", "production", "field"))
    assert all(service.name in found for service in library.pool("documented"))
    assert not any(secret in found for secret in episode.world.secrets())


def test_clusters_are_listed_and_only_what_fits_counts_as_read(start):
    episode = start()
    sizes = episode.step(call("query_cluster")).data["clusters"]
    shown = episode.step(call("query_cluster", label="builtins"))
    assert 0 < len(ids(shown)) < sizes["builtins"]
    assert episode.step(call("get_audit")).data["retrieved"] == ids(shown)


def test_interrogate_asks_about_each_rule_and_cites_real_sections(start):
    episode = start("retry-backoff/hard")
    questions = episode.step(call("interrogate")).data["questions"]
    assert questions[0]["sections"] == ["guide/resilience#retries-and-exponential-backoff"]
    assert len(questions) == len(episode.world.task.family.rules) + 4
    assert all(each["sections"][0] in episode.world.knowledge.sections for each in questions)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_skill_folder_is_read_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "zebra").mkdir()
    (tmp_path / "zebra" / "SKILL.MD").write_bytes(SKILL.replace("\n", line_end).encode(encoding))
    sections = corpus.folder_sections(tmp_path)
    assert [section.title for section in sections] == ["Zebra Runbook", "Draining", "Restarting"]
    assert {section.cluster for section in sections} == {"zebra-runbook"}
    assert sections[2].tags == ("corpus", "skill", "queues", "paging")
    assert sections[2].text == "Restart the zebra workers."


def test_a_corpus_can_be_searched_and_cited(start, tmp_path):
    (tmp_path / "notes.md").write_text(SKILL)
    episode = start(corpus=str(tmp_path))
    found = ids(episode.step(call("query_kb", claim="draining")))
    assert found == ["corpus/notes#draining"]
    last = episode.step(call("submit", files=correct_files(episode.world), citations=found))
    assert last.grade.parts["citations"] == 0.05


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "no .md"),
        (b"fine\ncaf\xe9", r"a.md, line 2: this is not UTF-8"),
        (b"---\ntitle: x\ntags: [a\n---\ntext", r"a.md, line \d"),
        (b"x" * (corpus.MAX_CORPUS_BYTES + 1), "larger than 20 MB"),
    ],
    ids=["empty", "latin-1", "front matter", "huge"],
)
def test_a_bad_corpus_is_refused_with_the_cause(tmp_path, content, reason):
    if content:
        (tmp_path / "a.md").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        pagergym.make("code/rate-limit/easy/train/0", corpus=tmp_path)


def test_one_unreadable_file_is_a_warning_and_the_rest_are_used(tmp_path, caplog):
    (tmp_path / "good.md").write_text("# Draining\nDrain it.")
    (tmp_path / "template.md").write_text('---\ntitle: "{{ a "b" }}"\n---\nText.')
    (tmp_path / "latin.md").write_bytes(b"caf\xe9")
    (tmp_path / "gone.md").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.md")
    for _ in range(2):
        assert [section.title for section in corpus.folder_sections(tmp_path)] == ["Draining"]
    named = [re.search(r"(\w+)\.md", message)[1] for message in caplog.messages]
    assert sorted(named) == ["gone", "latin", "template"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# A", "## A", "#", "```", "===", "", "> # q", "word " * 700])))
def test_splitting_loses_no_text_and_repeats_no_id(lines):
    text = "\n".join(lines)
    sections = split_markdown(text, source="a.md", prefix="a", cluster="a")
    assert len({section.id for section in sections}) == len(sections)
    assert all(len(section.text) <= MAX_SECTION_CHARS for section in sections)
    if "===" not in lines:  # which turns the words above it into a heading
        assert sum(section.text.count("word") for section in sections) == text.count("word")
