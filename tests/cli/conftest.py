import io
import json
import sys
from dataclasses import dataclass

import pytest
import toy  # noqa: F401

from pagergym.cli.main import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("PAGERGYM_HELDOUT_SEED", raising=False)

    def run(line, stdin=b""):
        piped = io.BufferedReader(io.BytesIO(stdin))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped, encoding="utf-8"))
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return Outcome(ended.value.code, *capsys.readouterr())

    return run
