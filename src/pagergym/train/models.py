"""Load a model or an adapter onto the best device, and save an adapter."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, set_seed
from transformers.utils import logging

from pagergym.adapters.chat_format import ChatFormat
from pagergym.core.errors import InputError
from pagergym.train import processes
from pagergym.train.config import TrainConfig

FORMAT_FILE = "pagergym_format.json"

_NO_BFLOAT16 = (
    "This GPU has no bfloat16, so attention's memory grows with the square of an episode's length. "
    "Long episodes need an Ampere or later, such as an L4 or an A100."
)


@dataclass(frozen=True)
class Loaded:
    """A model, and the way it sees a conversation."""

    model: Any
    format: ChatFormat

    def save(self, folder: Path) -> None:
        """Write the adapter, with the way it was taught to call tools."""
        if not processes.is_main():
            return
        self.model.save_pretrained(
            folder, selected_adapters=["default"], save_embedding_layers=False
        )
        self.save_format(folder)

    def save_format(self, folder: Path) -> None:
        """Write only the way it calls tools."""
        if not processes.is_main():
            return
        saved = {"version": 1, "tool_calls": self.format.tool_calls}
        (folder / FORMAT_FILE).write_text(json.dumps(saved))


def load(
    name: str, *, device: str = "auto", load_in_4bit: bool = False, tool_calls: str = "auto"
) -> Loaded:
    """`name` is a model on the Hugging Face Hub, a model's folder or an adapter's."""
    place = _choose_device(device, load_in_4bit)
    folder = Path(name).expanduser()
    if name.startswith((".", "/", "~")) and not folder.is_dir():
        raise InputError(f"There is no model folder at {name}.")
    dtype = _best_dtype(place)
    settings: dict[str, Any] = {"dtype": dtype, "device_map": place}
    if place == "cuda":
        settings["device_map"] = f"cuda:{torch.cuda.current_device()}"
        if dtype != torch.bfloat16:
            warnings.warn(_NO_BFLOAT16, stacklevel=2)
    if load_in_4bit:
        settings["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    logging.disable_progress_bar()
    try:
        is_adapter = (folder / "adapter_config.json").is_file()
        base = str(folder.resolve()) if folder.is_dir() else name
        if is_adapter:
            base = PeftConfig.from_pretrained(str(folder)).base_model_name_or_path
        model = AutoModelForCausalLM.from_pretrained(base, **settings)
        has_tokenizer = (folder / "tokenizer_config.json").is_file()
        tokenizer = AutoTokenizer.from_pretrained(str(folder) if has_tokenizer else base)
        if is_adapter:
            model = PeftModel.from_pretrained(model, str(folder), is_trainable=True)
        if tool_calls == "auto" and (folder / FORMAT_FILE).is_file():
            tool_calls = json.loads((folder / FORMAT_FILE).read_bytes())["tool_calls"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot load the model {name}: {str(error)[:400]}") from error
    return Loaded(model.eval(), ChatFormat(tokenizer, tool_calls, stop_ids(model)))


def load_for_training(config: TrainConfig) -> Loaded:
    """A model gets a new LoRA adapter. An adapter keeps its shape and is trained further."""
    loaded = load(
        config.model,
        device=config.device,
        load_in_4bit=config.load_in_4bit,
        tool_calls=config.tool_calls,
    )
    set_seed(config.seed)
    if isinstance(loaded.model, PeftModel):
        return loaded
    lora = LoraConfig(
        r=config.lora_rank,
        lora_alpha=2 * config.lora_rank,
        target_modules=_lora_targets(loaded.model, config.lora_layers),
        task_type="CAUSAL_LM",
    )
    return Loaded(get_peft_model(loaded.model, lora), loaded.format)


def stop_ids(model: Any) -> list[int]:
    """The tokens that end a reply, by the model's generation config."""
    ends = model.generation_config.eos_token_id
    return [ends] if isinstance(ends, int) else list(ends or ())


def context_length(model: Any, wanted: int) -> int:
    """`wanted`, or the model's context if that is shorter."""
    config = model.config.get_text_config()
    return min(wanted, getattr(config, "max_position_embeddings", None) or wanted)


def autocast(model: Any) -> Any:
    """LoRA's weights stay in 32 bits, and are multiplied at the model's precision."""
    return torch.autocast(model.device.type, torch.bfloat16, enabled=model.dtype == torch.bfloat16)


def _lora_targets(model: Any, top_layers: int | None) -> str:
    if top_layers is None:
        return "all-linear"
    count = model.config.get_text_config().num_hidden_layers
    layers = "|".join(str(layer) for layer in range(max(0, count - top_layers), count))
    linear = (name for name, part in model.named_modules() if isinstance(part, torch.nn.Linear))
    kinds = "|".join(sorted({name.rpartition(".")[2] for name in linear}))
    return rf".*\.(layers|h)\.({layers})\.(.*\.)?({kinds})"


def _choose_device(device: str, load_in_4bit: bool) -> str:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is set to cuda, and torch finds no GPU here.")
    place = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
    if load_in_4bit and place == "cpu":
        raise InputError("4-bit loading needs a GPU. On a CPU, leave load_in_4bit off.")
    if load_in_4bit and not find_spec("bitsandbytes"):
        raise InputError("4-bit loading needs bitsandbytes: pip install bitsandbytes")
    return place


def _best_dtype(place: str) -> Any:
    """Emulated bfloat16 is slower than float32, and float16 would need loss scaling."""
    if place == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32
