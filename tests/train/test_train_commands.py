import codecs
import json
import os
import runpy
import shlex
from pathlib import Path

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.cli.main import main
from pagergym.core.errors import InputError
from pagergym.train.config import GrpoConfig, PpoConfig, SftConfig, load_config
from pagergym.train.folder import TrainingFolder
from pagergym.train.reporting import read_metrics
from pagergym.train.transcripts import read_transcripts

EXAMPLES = Path(__file__).parents[2] / "examples/train"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)

    def command(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return ended.value.code, *capsys.readouterr()

    return command


def test_sft_then_grpo_then_eval(run, tiny, transcript_file):
    assert run(f"train sft {transcript_file} --model {tiny} --out sft --steps 1")[:2] == (
        0,
        "sft\n",
    )
    Path("grpo.yaml").write_bytes(
        codecs.BOM_UTF8 + b'Steps: 9\r\nGroups: "1"\r\ngroup-size: 2\r\nmax_tokens: 24\r\n'
    )
    status, _, err = run(
        "train grpo desk/triage --config grpo.yaml --model sft --out grpo --steps 3 "
        "--set save_every=1 --report-to tensorboard"
    )
    assert status == 0
    assert "of 3 groups had equal rewards" in err
    rows = read_metrics(Path("grpo"))
    assert [(row["step"], row["episodes"]) for row in rows] == [(1, 2), (2, 2), (3, 2)]
    assert {"reward", "reward_by_family", "loss", "kl"} <= rows[0].keys()
    assert Path("grpo/curves.png").read_bytes().startswith(b"\x89PNG")
    assert b"reward_by_family/desk/triage" in next(Path("grpo/tensorboard").iterdir()).read_bytes()
    assert sorted(path.name for path in Path("grpo").glob("checkpoint-*")) == [
        "checkpoint-2",
        "checkpoint-3",
    ]

    status, out, _ = run(
        "eval desk/triage --split train --limit 24 --model grpo --max-tokens 24 --json"
    )
    assert status == 0
    assert 0 < json.loads(out)["summary"]["grpo"]["reward"]["mean"] < 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("grpo desk/triage/drill/public", "public split"),
        ("ppo desk/triage/drill/HELDOUT/3", "heldout split"),
        ("ppo", "Give a selector"),
        ("ppo desk/triag", "Did you mean 'triage'"),
        ("ppo desk --set episods=3", "Did you mean 'episodes'"),
        ("ppo desk --steps 0", "On the command line: steps"),
        ("ppo desk --steps 2 --set steps=3", "given twice"),
        ("grpo desk --set micro_batch=5", "must divide"),
        ("grpo desk --config missing.yaml", "missing.yaml: there is no such file"),
        ("grpo desk --set device=cpu --load-in-4bit", "needs a GPU"),
        ("ppo desk --set device=cpu --vllm", "needs a GPU"),
        ("ppo desk --set tool_calls=native", "Set tool_calls to text"),
        ("ppo desk --option nois_rate=0", "Did you mean 'noise_rate'"),
        ("ppo desk --model ./nowhere", "no model folder"),
        ("sft missing.jsonl", "Cannot read missing.jsonl"),
    ],
)
def test_bad_input_gets_its_cause(run, tiny, arguments, cause):
    method, _, rest = arguments.partition(" ")
    status, out, err = run(f"train {method} --model {tiny} --out out {rest}")
    assert (status, out) == (2, "")
    assert cause in err


def test_a_folder_that_is_in_use_or_holds_other_work_is_left_alone(tmp_path):
    def folder(name):
        return TrainingFolder("sft", SftConfig(out=str(tmp_path / name)), {})

    with folder("run"), pytest.raises(InputError, match="Another process"):
        folder("run").__enter__()
    with pytest.raises(InputError, match="holds other files"):
        folder("").__enter__()
    (tmp_path / "run/adapter_config.json").touch()
    with pytest.raises(InputError, match="no checkpoint"):
        folder("run").__enter__()


def test_half_a_checkpoint_and_half_a_line_are_passed_over(tmp_path):
    config = SftConfig(out=str(tmp_path))
    with TrainingFolder("sft", config, {"desk": 1}) as folder:
        for step in (1, 2):
            folder.log(step, {"loss": float("nan")})
            folder.checkpoint_path(step).mkdir()
        folder.seal(1, {})
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 3, "lo')
    with TrainingFolder("sft", config, {"desk": 1}) as folder:
        assert folder.checkpoint.name == "checkpoint-1"
    assert [(row["step"], row["loss"]) for row in read_metrics(tmp_path)] == [(1, None)]
    with pytest.raises(InputError, match="sources"):
        TrainingFolder("sft", config, {"desk": 2}).__enter__()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_transcripts_are_read_as_windows_saves_them(transcript_file, tmp_path, encoding):
    path = tmp_path / "saved.jsonl"
    path.write_text(transcript_file.read_text() + "\n", encoding, newline="\r\n")
    assert read_transcripts(path) == read_transcripts(transcript_file)


def test_a_transcript_of_a_measuring_split_is_refused_by_its_line(transcript_file, tmp_path):
    path = tmp_path / "mixed.jsonl"
    path.write_text(transcript_file.read_text().replace('train/2"', 'heldout/2"'))
    with pytest.raises(InputError, match=r"line 3: .* heldout split"):
        read_transcripts(path)


_KEYS = st.sampled_from(["messages", "role", "content", "tool_calls", "function", "tools", "task"])
_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "assistant", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.binary(max_size=40) | _JSON.map(lambda value: json.dumps(value).encode()))
def test_what_is_no_transcript_is_an_input_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "random-bytes.jsonl"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"random-bytes\.jsonl"):
        read_transcripts(path)


def test_the_replay_example_updates_on_a_group_of_mixed_rewards(run, tiny, monkeypatch, capsys):
    assert run("eval desk/triage/drill/train/0 --agent oracle --out oracle")[0] == 0
    Path("oracle.jsonl").write_text(run("export sft oracle")[1])
    monkeypatch.setattr("sys.argv", ["replay.py", "oracle.jsonl", "out", "--model", tiny])
    runpy.run_path(str(EXAMPLES / "replay.py"))["main"]()
    row = json.loads(capsys.readouterr().out)
    assert (row["reward"], row["equal_reward_groups"]) == (0.75, 0)
    assert row["grad_norm"] > 0


@pytest.mark.parametrize("arguments", ["pipe", "--config pipe"])
def test_a_pipe_is_refused_and_not_waited_for(run, arguments):
    os.mkfifo("pipe")
    status, _, err = run(f"train sft --model m --out out {arguments}")
    assert (status, "a plain file is needed" in err) == (2, True)


def test_eval_runs_only_a_folder_in_process(run):
    status, _, err = run("eval desk --model some-lab/huge-model")
    assert status == 2
    assert "There is no folder some-lab/huge-model" in err


def test_the_recipes_and_the_notebook_are_valid():
    kinds = {"sft": SftConfig, "grpo": GrpoConfig, "ppo": PpoConfig}
    recipes = list(EXAMPLES.glob("*.yaml"))
    assert len(recipes) == 7
    for recipe in recipes:
        assert load_config(kinds[recipe.stem.split("-")[1]], recipe, {}).out.startswith("runs/")
    nbformat.validate(nbformat.read(EXAMPLES / "walkthrough.ipynb", as_version=4))
