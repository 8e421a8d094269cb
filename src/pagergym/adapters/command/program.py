"""An outside program's process, with the end of what it printed."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

_KEPT_BYTES = 16_000


class Program:
    """A shell command in a process group of its own. `on_exit` is called from another thread."""

    def __init__(
        self,
        command: str,
        folder: Path,
        variables: Mapping[str, str],
        on_exit: Callable[[], object],
    ) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            bufsize=0,
        )
        self._tail = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=lambda: (self._process.wait(), on_exit()), daemon=True).start()

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it runs."""
        return self._process.returncode

    @property
    def output(self) -> str:
        """The end of its standard output and error."""
        return self._tail.decode(errors="replace").strip()

    def stop(self, grace: float = 0.0) -> None:
        """Give it `grace` seconds to end by itself, then end it and its children."""
        for seconds, ending in ((grace, signal.SIGTERM), (2.0, signal.SIGKILL)):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, ending)
        self._process.wait()
        self._reader.join(1)  # a child that left the group may still hold the pipe

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while chunk := pipe.read(2**16):
                self._tail = (self._tail + chunk)[-_KEPT_BYTES:]
