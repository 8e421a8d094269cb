"""A run's folder: its settings, its metrics and its checkpoints."""

from __future__ import annotations

import fcntl
import json
import math
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from pagergym.core.errors import InputError
from pagergym.train import processes
from pagergym.train.config import TrainConfig
from pagergym.train.reporting import METRICS_FILE, open_reporter, plot, read_metrics

Watch = Callable[[dict[str, Any]], object]

_VERSION = 1
_SETTINGS_FILE = "training.json"
_STATE_FILE = "pagergym_state.json"
_CHECKPOINTS_KEPT = 2
_MAY_CHANGE = {"out", "steps", "save_every", "report_to", "jobs", "device"}
_MAY_CHANGE_IN_RL = {
    *("micro_batch", "max_length"),  # in SFT they choose and order the transcripts
    *("vllm", "vllm_memory", "validate_every"),
}


class TrainingFolder:
    """Opening the folder of an earlier run resumes it from its last whole checkpoint.

    `sources` says what is trained on, such as environment versions. It must not change either.
    Of several processes, only the main one writes.
    """

    def __init__(
        self,
        method: str,
        config: TrainConfig,
        sources: Mapping[str, Any],
        watch: Watch | None = None,
    ) -> None:
        self.path = Path(config.out).expanduser()
        self.checkpoint: Path | None = None
        self.state: dict[str, Any] = {"step": 0, "seconds": 0.0, "cpu_seconds": 0.0}
        self._config = config
        processes.join(config.device)
        settings = config.model_dump(mode="json", exclude={"server"})  # a URL can hold a password
        self._settings = {"method": method, **settings, "sources": sources}
        self._watch = watch
        self._reporters: list[Watch] = []
        self._exits = ExitStack()
        self._started = time.monotonic(), time.process_time()

    def __enter__(self) -> Self:
        [(self.checkpoint, self.state)] = processes.gather(self._open)
        return self

    def __exit__(self, *exception: object) -> None:
        with self._exits:
            if processes.is_main() and (self.path / METRICS_FILE).exists():
                plot(self.path)

    def log(self, step: int, metrics: Mapping[str, Any]) -> None:
        """Record an update's metrics. Step 0 holds the validation before the first update."""
        if not processes.is_main():
            return
        row = {"step": step, **metrics, **self._time_spent()}
        row = {name: None if _is_not_finite(value) else value for name, value in row.items()}
        with (self.path / METRICS_FILE).open("a") as file:
            file.write(json.dumps(row) + "\n")
        for report in self._reporters:
            report(row)
        if self._watch and step:
            self._watch(row)

    def wants_checkpoint(self, step: int) -> bool:
        """Whether to save after this update."""
        return step % self._config.save_every == 0 or step == self._config.steps

    def checkpoint_path(self, step: int) -> Path:
        """The folder for this update's checkpoint."""
        return self.path / f"checkpoint-{step}"

    def seal(self, step: int, state: Mapping[str, Any]) -> None:
        """Mark a checkpoint as whole, once all else is in it, and drop the oldest."""
        processes.wait()
        if not processes.is_main():
            return
        saved = {"step": step, **self._time_spent(), **state}
        _write(self.checkpoint_path(step) / _STATE_FILE, json.dumps(saved))
        for old in self._checkpoints()[:-_CHECKPOINTS_KEPT]:
            (old / _STATE_FILE).unlink()
            shutil.rmtree(old)

    def _open(self) -> list[tuple[Path | None, dict[str, Any]]]:
        if not processes.is_main():
            return []
        with ExitStack() as exits:
            try:
                self._claim(exits)
            except OSError as error:
                raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
            for name in self._config.report_to:
                reporter = open_reporter(name, self.path, self._settings, self.state["step"])
                self._reporters.append(exits.enter_context(reporter))
            self._exits = exits.pop_all()
        return [(self.checkpoint, self.state)]

    def _claim(self, exits: ExitStack) -> None:
        settings = self.path / _SETTINGS_FILE
        self.path.mkdir(parents=True, exist_ok=True)
        if not settings.exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path} holds other files. Give --out a new or empty folder.")
        lock = exits.enter_context(settings.open("a"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is training in {self.path}.") from None
        if checkpoints := self._checkpoints():
            self.checkpoint = checkpoints[-1]
            self.state = _read(self.checkpoint / _STATE_FILE)
            self._refuse_changes(_read(settings))
        elif (self.path / "adapter_config.json").exists():
            raise InputError(
                f"{self.path} holds an adapter, and no checkpoint to resume from. To train it "
                "further, give it as --model, with another --out."
            )
        settings.write_text(json.dumps({"version": _VERSION, **self._settings}, indent=2) + "\n")
        if (self.path / METRICS_FILE).exists():
            last = self.state["step"] if self.checkpoint else -1
            kept = [row for row in read_metrics(self.path) if row["step"] <= last]
            _write(self.path / METRICS_FILE, "".join(json.dumps(row) + "\n" for row in kept))

    def _refuse_changes(self, earlier: Mapping[str, Any]) -> None:
        if earlier.get("version") != _VERSION:
            raise InputError(f"{self.path} was written by another version of pagergym.")
        free = _MAY_CHANGE | (set() if self._settings["method"] == "sft" else _MAY_CHANGE_IN_RL)
        for name, value in self._settings.items():
            if name not in free and earlier.get(name, value) != value:
                raise InputError(
                    f"{self.path} holds a run with {name} = {earlier[name]!r}, not {value!r}. "
                    "Resume it as it was, or give another --out."
                )
        if self._config.steps < self.state["step"]:
            raise InputError(f"{self.path} is at step {self.state['step']} already.")

    def _checkpoints(self) -> list[Path]:
        whole = [state.parent for state in self.path.glob(f"checkpoint-*/{_STATE_FILE}")]
        numbered = [path for path in whole if path.name.removeprefix("checkpoint-").isdecimal()]
        return sorted(numbered, key=lambda path: int(path.name.removeprefix("checkpoint-")))

    def _time_spent(self) -> dict[str, float]:
        wall, cpu = time.monotonic() - self._started[0], time.process_time() - self._started[1]
        return {
            "seconds": round(self.state["seconds"] + wall, 1),
            "cpu_seconds": round(self.state["cpu_seconds"] + cpu, 1),
        }


def _is_not_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged, so the run cannot resume.") from None


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".partial")
    draft.write_text(text)
    draft.replace(path)
