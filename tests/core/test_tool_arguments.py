import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.errors import ToolError
from pagergym.core.tools import Args, parse_args


class Culprit(Args):
    name: str
    tags: tuple[str, ...] = ()


class Submit(Args):
    note: str
    culprits: tuple[Culprit, ...] = ()
    headers: dict[str, str] | None = None
    limit: int | None = 5
    lines: int = 20


def parse(**given):
    return parse_args("submit", Submit, {"note": "n", **given})


def test_lists_and_objects_may_come_as_json_text():
    found = parse(culprits='[{"name": "a", "tags": "[\\"x\\"]"}]', headers='{"k": "[1]"}')
    assert found.culprits == (Culprit(name="a", tags=("x",)),)
    assert found.headers == {"k": "[1]"}


def test_null_leaves_an_optional_field_out_unless_null_has_a_meaning():
    found = parse(culprits=[{"name": "a", "tags": None}], lines=None, limit=None, headers="null")
    assert (found.culprits[0].tags, found.lines, found.limit, found.headers) == ((), 20, None, None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"note": None}, "note"),
        ({"notes": None}, "notes: unknown field"),
        ({"culprits": "[{"}, "culprits"),
        ({"culprits": "[" * 100_000}, "culprits"),
        ({"culprits": '{"name": "a"}'}, "culprits"),
    ],
)
def test_other_slips_are_refused_with_the_field(given, cause):
    with pytest.raises(ToolError, match=f"Bad arguments for submit: {cause}"):
        parse(**given)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=5)))
def test_text_stays_text_and_a_list_reads_the_same_either_way(tags):
    text = json.dumps(tags)
    assert parse(note=text).note == text
    assert parse(culprits=[{"name": "", "tags": text}]).culprits[0].tags == tuple(tags)
