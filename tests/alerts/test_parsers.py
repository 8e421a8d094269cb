"""Properties of the code that reads an agent's PromQL and promtool's reports."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.diffs import replacement
from pagergym.systems.monitoring import Recording
from pagergym.systems.monitoring.objects import unwrapped
from pagergym.systems.monitoring.promql import Selector, compact, selectors
from pagergym.systems.monitoring.promtool import Replay
from pagergym.systems.monitoring.rule import Rule

seeded = settings(derandomize=True, deadline=None, database=None)

SERIES = "a:b_1", {"job": "api", "code": "5}0#"}
gaps = st.sampled_from(["", " ", "\n\t", ' # "{\n'])
matchers = st.lists(
    st.sampled_from(
        [
            'job="api"',
            "job = 'api'",
            "job=`api`",
            'job!="web"',
            'job=~"a.*"',
            'job!~"api2"',
            'code="5}0#"',
            r'job="\x61pi"',
            'other=""',
            "code!=\"job='web'\"",
        ]
    ),
    max_size=3,
)
contexts = st.sampled_from(
    [
        "%s",
        "up and%s",
        "up OR %s",
        "1e3*%s",
        "x > bool %s",
        "rate(%s[5m])",
        "x offset 5m + %s",
        "x * on (a) group_left %s",
        'label_replace(%s, "a", "{", "b", \'"\')',
        "x[1h:1m]-%s",
    ]
)


@seeded
@given(contexts, matchers, gaps, st.sampled_from(["", '__name__="a:b_1"', '__name__=~"a.+"']))
def test_a_selector_that_matches_a_series_is_never_overlooked(context, matchers, gap, by_label):
    braces = "{" + f",{gap}".join([*matchers, by_label]) + "}"
    expr = context % (braces if by_label else f" a:b_1{gap}{braces}")
    assert any(selector.may_match(*SERIES) for selector in selectors(expr))


def test_an_expression_that_would_overflow_the_parser_may_read_anything():
    for expr in ("(" * 100_000 + "a" + ")" * 100_000, "a+" * 100_000 + "a"):
        assert selectors(expr) == (Selector(),)


def test_selectors_for_other_series_are_told_apart():
    for expr in (
        'a:b_1{job="web"}',
        'a:b_1{job!="api"}',
        "a:b_2",
        'x{y="a:b_1"}',
        "x # a:b_1",
        '{"a:b_2"}',
        '{__name__=~"a:b"}',
        'a:b_1{job!~"a.+"}',
    ):
        assert not any(selector.may_match(*SERIES) for selector in selectors(expr))


@seeded
@given(st.text("ab \n#\"'`\\{}=-:[", max_size=40))
def test_any_text_can_be_scanned_and_compacting_keeps_strings(text):
    selectors(text)
    unwrapped(text)
    quoted = "`" + text.replace("`", "") + "`"
    assert compact(f"f(\n  {quoted}  ) # end") == f"f( {quoted} )"


@settings(seeded, max_examples=5)
@given(
    st.lists(
        st.text(
            st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from('\n\t"\\,{}='),
            min_size=1,
        ),
        min_size=8,
        max_size=8,
    )
)
def test_labels_and_annotations_come_back_from_promtool_unchanged(grader, texts):
    recording = Recording([], 1)
    pairs = tuple(
        (f"l{at}", text.replace("{{", "{").replace("{{", "x")) for at, text in enumerate(texts)
    )
    rules = Rule(False, "r", "vector(-1.5)", pairs), Rule(True, "A", "r", (), pairs)
    [answers] = grader.replayer.answers([Replay(recording, rules, (("r", 0),), (("A", 0),))])
    assert answers.samples == [[(dict(pairs, __name__="r"), -1.5)]]
    assert answers.alerts == [(dict(pairs, alertname="A"), dict(pairs))]


@seeded
@given(st.text("ab\n", min_size=1, max_size=30), st.text("ab\n", max_size=30))
def test_the_oracles_edit_is_unambiguous(before, after):
    old, new = replacement(before, after)
    assert before.count(old) == 1
    assert before.replace(old, new) == after
