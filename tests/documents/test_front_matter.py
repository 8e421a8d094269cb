import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core import front_matter
from pagergym.core.documents import Document
from pagergym.core.errors import InputError


class Header(Document):
    name: str


@pytest.mark.parametrize(
    "text",
    ["---\nname: no\n---\na\n---\n", "\ufeff\r\n--- \r\nName: no\r\n...\r\na\r\n---\r\n"],
)
def test_the_header_is_typed_and_the_body_is_kept(text):
    assert front_matter.parse(text, "f.md", Header) == (Header(name="no"), "\na\n---\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\n\n\nnmae: x\n---\n", "line 4: Unknown key"),
        ("---\nname: x\n", "must start with"),
        ("a\n---\nname: x\n---\n", "must start with"),
        ("----\n---\nname: x\n---\n", "must start with"),
    ],
)
def test_an_error_names_the_line_of_the_file(text, cause):
    with pytest.raises(InputError, match=f"f.md.*{cause}"):
        front_matter.parse(text, "f.md", Header)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["---", "...", "", "a: b", "----"]), max_size=6).map("\n".join))
def test_splitting_loses_only_the_fences(text):
    header, body = front_matter.split(text)
    whole = [body] if header is None else [f"---{header}{end}{body}" for end in ("---", "...")]
    assert text in whole
