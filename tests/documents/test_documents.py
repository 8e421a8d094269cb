import json
from typing import Annotated, Any, Literal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, field_validator

from pagergym.core.documents import MAX_BYTES, Document, parse_document
from pagergym.core.errors import InputError


class Write(Document):
    kind: Literal["write"]
    text: str


class Sleep(Document):
    kind: Literal["sleep"]
    seconds: float


class Job(Document):
    name: str
    max_steps: int = Field(default=5, ge=1)
    level: Literal["P1", "very-low"] = "P1"
    urgent: bool = False
    steps: tuple[Annotated[Write | Sleep, Field(discriminator="kind")], ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)
    anything: Any = None


def read(content):
    return parse_document(content.encode() if isinstance(content, str) else content, "f.yaml", Job)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, newline):
    text = "name: |\n  café\n  two\nmax_steps: 3\n".replace("\n", newline)
    assert read(text.encode(encoding)) == Job(name="café\ntwo\n", max_steps=3)


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ('MAX-STEPS: " 7 "', "max_steps", 7),
        ("maxSteps: 7.0", "max_steps", 7),
        ("Max Steps: 10_000", "max_steps", 10_000),
        ("max_steps:", "max_steps", 5),
        ("level: p1", "level", "P1"),
        ("level: Very_Low", "level", "very-low"),
        ("urgent: Yes", "urgent", True),
        ("labels: {on: no, A: 1.10, a: 0644}", "labels", {"on": "no", "A": "1.10", "a": "0644"}),
        ("labels: {<<: {a: x, b: y}, b: z}", "labels", {"a": "x", "b": "z"}),
        ("steps: [{Kind: SLEEP, seconds: '2'}]", "steps", (Sleep(kind="sleep", seconds=2),)),
        ("anything: [no, 1:30, 2, '2', true, ~]", "anything", ["no", "1:30", 2, "2", True, None]),
        ("---\n", "name", "x"),
    ],
)
def test_a_value_is_read_as_its_field_expects(text, field, value):
    assert getattr(read(f"name: x\n{text}"), field) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_step: 3", "line 2: Unknown key 'max_step'. Did you mean 'max_steps'"),
        ("NAME: y", "line 2: the key 'NAME' is given twice, first on line 1"),
        ("max_steps: 010", "line 2: max_steps: '010' is ambiguous"),
        ("max_steps: 1,000", "line 2: max_steps: '1,000' is ambiguous"),
        ("max_steps: yes", "line 2: max_steps: expected a number"),
        ("max_steps: 0", "line 2: max_steps: .* greater than or equal to 1"),
        ("level: P9", "line 2: level: Unknown value 'P9'"),
        ("steps:\n- kind: write\n  text: a\n- kind: sleep", r"line 5: steps\[1\]: 'seconds' is"),
        ("steps: 3", "line 2: steps: expected a list"),
        ("labels:\n\ta: b", "line 3: .* not tabs"),
        ("anything: !!python/name:os.system", "line 2: the tag"),
        ("```", "line 2: .* remove the ``` lines"),
        ("level:\xa0P1\nurgent: no", "line 3: .* no-break spaces"),
        ("anything: &a [*a]", "line 2: .* no earlier anchor"),
        ("anything: \x1b[2J", r"line 2: the control character '\\x1b'"),
        ("---\nname: y", "line 3: a second document"),
        pytest.param("anything: " + "[" * 100_000, "line 2: .*nest", id="very deep"),
        pytest.param("anything: " + "[" * 50 + "]" * 50, "line 2: nested deeper", id="deep"),
        pytest.param("#" * MAX_BYTES, "larger than the limit", id="large"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=f"^f.yaml.*{message}"):
        read(f"name: x\n{text}")


@pytest.mark.parametrize(("seed", "levels"), [("x", 9), ("x" * 100_000, 3)], ids=["many", "long"])
def test_alias_expansion_is_bounded(seed, levels):
    rows = [f"- &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    with pytest.raises(InputError, match="with aliases written out"):
        read("\n".join(["name: x", "anything:", f"- &a0 {seed}", *rows]))


def test_a_crash_in_a_validator_is_an_input_error():
    class Brittle(Document):
        name: str

        @field_validator("name", mode="before")
        @classmethod
        def lower(cls, value):
            return value.lower()

    with pytest.raises(InputError, match="cannot be read"):
        parse_document(b"name: [a]", "f.yaml", Brittle)


WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn", "Zl", "Zp"]), max_size=12)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(WORDS, st.integers(1, 10**12), st.dictionaries(WORDS, WORDS, max_size=3))
def test_what_yaml_and_json_write_is_read_back(name, steps, labels):
    data = {"name": name, "max_steps": steps, "labels": labels}
    assert read(yaml.safe_dump(data)) == read(json.dumps(data, indent="\t")) == Job(**data)


PIECES = ["name", "steps", "anything", "labels", "kind", ": ", "\n", "  ", "- ", "&a ", "*a", "<<"]
SOUP = st.lists(st.sampled_from([*PIECES, *"[]{},?|'\"!%1\\", "---", "\\ud800"]), max_size=14)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.binary(max_size=30) | SOUP.map("".join))
def test_any_input_gives_a_model_or_a_named_cause(content):
    try:
        outcome = read(content)
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, Job) or (outcome.startswith("f.yaml") and "Error" not in outcome)
