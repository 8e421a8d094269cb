"""Under the real `accelerate launch`, on the CPU."""

import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from pagergym.cli.main import main
from pagergym.train.reporting import read_metrics

# The launcher listens on every interface, so it gets a network of its own.
ISOLATED = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
# With --cpu it would start one process. This starts two, which find no GPU.
LAUNCH = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
RUN_EACH = """
import json, sys
from pagergym.cli.main import main
for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as end:
        assert not end.code
"""
RL = ["desk/triage/drill", "--set=max_tokens=24", "--set=validate_every=3", "--set=micro_batch=2"]
METHODS = {
    "sft": ["--set=batch=4"],
    "grpo": [*RL, "--set=groups=3", "--set=group_size=4", "--set=validation_tasks=5"],
    "ppo": [*RL, "--set=episodes=7", "--set=validation_tasks=5"],
}


@pytest.fixture(scope="module")
def runs(tiny, transcript_file, tmp_path_factory):
    """Each method in one process, and in two that stop after an update and resume."""
    folder = tmp_path_factory.mktemp("processes")

    def command(method, out, steps):
        data = [str(transcript_file)] * (method == "sft")
        where = [f"--model={tiny}", f"--out={folder / out / method}", "--set=device=cpu"]
        return ["train", method, *data, *where, f"--steps={steps}", *METHODS[method]]

    (folder / "each.py").write_text(RUN_EACH)
    commands = [command(method, "two", steps) for method in METHODS for steps in (1, 3)]
    done = subprocess.run(
        [*ISOLATED, sys.executable, *LAUNCH, folder / "each.py", json.dumps(commands)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    assert len(done.stdout.splitlines()) == len(commands)
    for method in METHODS:
        with pytest.raises(SystemExit, match="0"):
            main(command(method, "one", 3))
    return folder


@pytest.mark.xdist_group("processes")
@pytest.mark.parametrize("method", METHODS)
def test_two_processes_make_the_update_that_one_does(runs, method):
    one, two = (read_metrics(runs / out / method) for out in ("one", "two"))
    assert [row["step"] for row in two] == [row["step"] for row in one]
    first = 0 if method == "sft" else 1
    for key in ("episodes", "reward", "reward_by_family", "sampled_tokens"):
        assert two[first].get(key) == one[first].get(key)
    assert two[0].get("validation_reward") == one[0].get("validation_reward")
    assert two[first]["grad_norm"] == pytest.approx(one[first]["grad_norm"], rel=0.05)
    assert one[first]["grad_norm"] > 0
    assert not torch.equal(*(weights(runs / "two" / method / f"checkpoint-{n}") for n in (1, 3)))


def weights(folder):
    return torch.cat(
        [w.flatten() for w in load_file(folder / "adapter_model.safetensors").values()]
    )
