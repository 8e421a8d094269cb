"""Run a copy of the worker, as its unit does, on a clock that skips its pauses.

The arguments are the unit, the number of pauses after which it ends, and settings to override.
It exits 3 if the worker tries a job again and again without pausing.
"""

import os
import runpy
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

unit, pauses, *overrides = sys.argv[1:]
pid = subprocess.check_output(["/usr/bin/systemctl", "show", "-P", "MainPID", unit], text=True)
process = Path("/proc", pid.strip())
settings = [*(process / "environ").read_text().split("\0"), *overrides]
os.environ.update(setting.split("=", 1) for setting in settings if "=" in setting)
os.environ.pop("NOTIFY_SOCKET", None)
os.chdir((process / "cwd").readlink())
script = next(
    word for word in (process / "cmdline").read_text().split("\0") if word.endswith(".py")
)
owner = process.stat()
os.setgid(owner.st_gid)
os.setuid(owner.st_uid)
os.mkdir(os.environ["LOG_DIR"])
skipped, tries = [], []


def sleep(seconds):
    skipped.append(seconds)
    if len(skipped) >= int(pauses):
        os._exit(0)


def ahead(clock):
    return lambda: clock() + sum(skipped)


def count_tries(event, arguments):
    if event == "open" and str(arguments[0]).startswith(os.environ["RECEIPT_DIR"] + "/"):
        tries.append(time.monotonic())
        if sum(later - earlier < 0.09 for earlier, later in pairwise(tries)) >= 10:
            os._exit(3)


sys.addaudithook(count_tries)
time.sleep, time.time, time.monotonic = sleep, ahead(time.time), ahead(time.monotonic)
sys.argv, sys.path[0] = [script], os.path.dirname(os.path.abspath(script))
runpy.run_path(script, run_name="__main__")
