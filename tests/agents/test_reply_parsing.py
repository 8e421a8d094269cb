import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym import Action
from pagergym.agents.chat import action_text
from pagergym.agents.parsing import MAX_CALLS, actions_from_text

RM = '{"tool": "rm"}'
XML = "<function=shell>\n<parameter=command>\ndf\n</parameter>\n</function>"
DF = '{"tool": "shell", "args": {"command": "df"}}'


@pytest.mark.parametrize(
    ("text", "reasoning"),
    [
        (DF, None),
        (f"Disk first.\n<tool_call>\n{XML}\n</tool_call>", "Disk first."),
        (f"Disk first.\n```json\n{DF}\n```", "Disk first."),
        ('<tool_call>\n{"name": "shell", "arguments": {"command": "df"}}\n</tool_call>', None),
        ('{"name": "shell", "arguments": "{\\"command\\": \\"df\\"}"}', None),
        ('{"name": "shell", "parameters": {"command": "df"}}', None),
        ('{"Tool": "shell", "Arguments": {"command": "df"}}', None),
        (f'It said {{"name": "api"}}, so {DF}', 'It said {"name": "api"}, so'),
        (f'<think>{{"tool": "rm"}}?</think>{DF}', '<think>{"tool": "rm"}?</think>'),
    ],
)
def test_the_ways_that_models_write_a_call(text, reasoning):
    expected = Action(tool="shell", args={"command": "df"}, reasoning=reasoning)
    assert actions_from_text(text) == [expected]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "empty"),
        (f"[THINK]perhaps {XML}", "no tool call"),
        (f"{DF} would be rash.</think>", "no tool call"),
        (XML.removesuffix("</function>"), "not closed"),
        ("shell df", "no tool call"),
        (f"<think>perhaps {DF}", "no tool call"),
        ('{"tool": "write", "args": {"content": ' + DF, "not valid JSON"),
        ('{"tool": "shell", "command": "df"}', "command: unknown field"),
        pytest.param('{"a":' * 200_000, "no tool call", id="deep"),
    ],
)
def test_what_cannot_be_read_is_invalid_and_kept(text, reason):
    (action,) = actions_from_text(text)
    assert reason in action.malformed
    assert (action.reasoning or "")[:50] == text.strip()[:50]


@pytest.mark.parametrize(
    "thought",
    [
        f"{RM} would be rash.</think>",
        f"[THINK]{RM}[/THINK]",
        f"Hm. <thought>{RM}</thought>",
        f"<think>a</think> Or <THINKING>{XML}</THINKING>",
        '{"tool": "rm", ...} no</think>',
        f"<|channel|>analysis<|message|>{RM}<|end|><|start|>assistant",
        pytest.param(RM * 100 + "</think>", id="many"),
    ],
)
def test_a_call_that_was_only_thought_is_not_made(thought):
    assert [action.args for action in actions_from_text(thought + DF)] == [{"command": "df"}]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["\n", " ", "a", "</function>", "</think>", "<think>", RM])))
def test_an_xml_value_is_kept_as_it_was_written(parts):
    value = "".join(parts)
    assert [a.args for a in actions_from_text(XML.replace("df", value))] == [{"command": value}]


def test_several_calls_keep_their_order_up_to_a_limit():
    actions = actions_from_text(" ".join(f'{{"tool": "t{n}"}}' for n in range(100)))
    assert [action.tool for action in actions] == [f"t{n}" for n in range(MAX_CALLS)]


pieces = st.sampled_from(
    [
        '{"tool":',
        '{"name":',
        '"args":',
        '"a"',
        "{",
        "}",
        ",",
        "</think>",
        DF,
        "<think>",
        "<function=a>",
        XML,
    ]
)


@settings(derandomize=True, deadline=None)
@given(st.lists(pieces | st.text(st.characters(), max_size=3)).map("".join))
def test_any_reply_gives_actions_that_can_be_stored(text):
    actions = actions_from_text(text)
    assert actions
    for action in actions:
        assert Action.model_validate_json(action.model_dump_json()) == action


@settings(derandomize=True, deadline=None)
@given(
    st.text(min_size=1),
    st.dictionaries(st.text(), st.text() | st.integers() | pieces),
    st.sampled_from([None, "Let me check."]),
)
def test_a_written_action_reads_back(tool, args, reasoning):
    action = Action(tool=tool, args=args, reasoning=reasoning)
    assert actions_from_text(action_text(action)) == [action]
