import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.diffs import make_diffs, replacement
from pagergym.core.errors import InputError
from pagergym.envs.patch.source.diffs import apply_diff

LINES = st.sampled_from(["a", "b", "", " a", "-- x", "++ y", "@@", "diff z", "é\x0c"])
TEXTS = st.lists(LINES, min_size=1, max_size=14).map(lambda ls: "".join(f"{x}\n" for x in ls))
SOURCES = st.dictionaries(st.sampled_from(["one.js", "lib/two.py"]), TEXTS)
seeded = settings(derandomize=True, max_examples=200, deadline=None)

HEAD = "--- a/f.js\n+++ b/f.js\n"


@seeded
@given(SOURCES, SOURCES)
def test_a_diff_that_we_make_applies(before, after):
    if before != after:
        assert apply_diff(before, "".join(make_diffs(before, after).values())) == after


@seeded
@given(TEXTS, TEXTS)
def test_a_replacement_is_unambiguous(before, after):
    old, new = replacement(before, after)
    assert before.count(old) == 1
    assert before.replace(old, new) == after


@seeded
@given(st.lists(st.sampled_from([*HEAD.split("\n"), "@@", "@@ -2 +2 @@", "-a", "+b", " a", "?"])))
def test_any_text_either_applies_or_is_refused(lines):
    try:
        changed = apply_diff({"f.js": "a\na\n"}, "\n".join(lines))
    except InputError:
        return
    assert set(changed["f.js"]) <= set("ab\n-+ /f.js")


def test_output_of_git_with_windows_line_ends():
    diff = f"diff --git a/f.js b/f.js\nindex 1..2 100644\n{HEAD}@@ -2,1 +2,1 @@ f()\n-a\n+b\n"
    assert apply_diff({"f.js": "a\na\n"}, diff.replace("\n", "\r\n")) == {"f.js": "a\nb\n"}


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("just words", "holds no change"),
        (f"{HEAD}@@\n-gone\n", "there is no line 'gone'"),
        (f"{HEAD}@@\n-a\n", "matches in 2 places"),
        (f"{HEAD}@@\na\n", "line 4 must start with"),
        ("--- a/g.js\n+++ b/g.js\n@@\n-a\n", "g.js is not in the source"),
        ("--- /dev/null\n+++ b/f.js\n@@\n+a\n", "f.js exists already"),
        ("--- /dev/null\n+++ b/../f.js\n@@\n+a\n", "not a plain path"),
        ("--- /dev/null\n+++ b/f.js/inner.js\n@@\n+a\n", "f.js is both a file and a folder"),
    ],
)
def test_a_bad_diff_names_its_cause(diff, cause):
    with pytest.raises(InputError, match=cause):
        apply_diff({"f.js": "a\na\n"}, diff)
