"""Check that training works on an environment, without a model that can solve it.

For each transcript, one GRPO update runs on a group of two live episodes. One repeats the
transcript's calls, and the other skips to the last of them, so their rewards differ.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from pagergym.train.config import GrpoConfig
from pagergym.train.grpo import train_grpo
from pagergym.train.models import load
from pagergym.train.sampling import Request, Sample
from pagergym.train.transcripts import read_transcripts


@dataclass
class Replay:
    replies: list[list[int]]

    def sample(self, requests: Sequence[Request]) -> list[Sample]:
        last = len(self.replies) - 1
        turns = [last if request.episode else min(request.turn, last) for request in requests]
        return [Sample(self.replies[turn], [0.0] * len(self.replies[turn])) for turn in turns]


def blank_model(text: str, folder: Path) -> str:
    """Two random layers and a small vocabulary, so that a long episode takes a CPU seconds."""
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = tokenizer.train_new_from_iterator([text], 2000, show_progress=False)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=1,
        max_position_embeddings=65_536,
        eos_token_id=tokenizer.eos_token_id,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="what `pagergym export sft` wrote")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--model", help="by default, a tiny one with random weights")
    parser.add_argument("--server", help="play on a `pagergym serve`")
    given = parser.parse_args()
    transcripts = read_transcripts(given.transcripts)
    model = given.model or blank_model(json.dumps(transcripts), given.out / "model")
    chat_format = load(model).format
    for number, transcript in enumerate(transcripts):
        task = transcript["task"]
        said = [message for message in transcript["messages"] if message["role"] == "assistant"]
        config = GrpoConfig(
            model=model,
            out=str(given.out / str(number)),
            tasks=(task,),
            server=given.server,
            steps=1,
            groups=1,
            group_size=2,
            max_length=65_536,
        )
        replay = Replay([chat_format.reply(message) for message in said])
        train_grpo(
            config, lambda row, task=task: print(json.dumps({"task": task} | row)), sampler=replay
        )


if __name__ == "__main__":
    main()
