import json
import subprocess
import sys

import pytest

TASK = "desk/triage/drill/train/0"
LINES = {"--jsonl": '{"tool": "fix", "args": {"how": "clean"}}', "--max-steps=9": "fix clean"}


@pytest.mark.parametrize("flag", LINES)
def test_piped_actions_are_read_however_they_were_saved(flag):
    def grade(encoding):
        command = [sys.executable, "-m", "pagergym", "play", TASK, flag]
        piped = f"{LINES[flag]}\r\r\n{LINES[flag]}\r\n".encode(encoding)
        shown = subprocess.run(command, input=piped, capture_output=True)
        if flag != "--jsonl":
            return b"Not sent" not in shown.stderr and shown.stdout
        seen = [json.loads(line) for line in shown.stdout.splitlines()]
        return not seen[-1]["truncated"] and [each["text"] for each in seen]

    assert grade("utf-8") == grade("utf-8-sig") == grade("utf-16") is not False
