"""Run exported tasks in our sandbox: `--env pagergym.adapters.harbor.environment:Sandbox`."""

from __future__ import annotations

import base64
import io
import shlex
import shutil
import tarfile
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

from pagergym.adapters.harbor.live import PORT, LiveTask
from pagergym.adapters.harbor.verifier import MANIFEST, verify
from pagergym.adapters.listening import in_background
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.threads import in_thread
from pagergym.sandbox.archive import File, pack
from pagergym.sandbox.console import Completed
from pagergym.sandbox.host import Host, HostSpec

_WORKDIR = "/app"
_LIVE_MANIFEST = f"environment/gym/{MANIFEST}"
_LOGS = "/logs/verifier"
_RUN_TESTS = "(/tests/test.sh)"
_LONGEST_COMMAND_SECONDS = 86_400
_TRANSFER_SECONDS = 120
_MAX_TRANSFER_BYTES = 64 * 2**20


class Sandbox(BaseEnvironment):
    """A host with no network. Its image stands in for the task's Dockerfiles.

    The grader makes sandboxes of its own, which a host cannot. So in place of test.sh, this
    process calls the function that test.sh would. For a live task, it stands in for the `gym`
    service too.
    """

    _host: Host | None = None
    _live: LiveTask | None = None

    @staticmethod
    def type() -> str:
        return "pagergym"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True, docker_compose=True)

    @property
    def _verifies(self) -> bool:
        return bool((self.environment_dir / MANIFEST).is_file())

    @property
    def _is_live(self) -> bool:
        return bool((self.environment_dir.parent / _LIVE_MANIFEST).is_file())

    def _validate_definition(self) -> None:
        if not (self.environment_dir.parent / "tests" / MANIFEST).is_file():
            raise InputError("This environment runs only tasks from `pagergym export harbor`.")

    async def start(self, force_build: bool) -> None:
        self._one_at_a_time = threading.Lock()
        self._held = ExitStack()
        await in_thread(self._boot)
        await self._run(f"mkdir -p -m 777 {_WORKDIR} /logs/{{agent,artifacts,verifier}}")
        if self._is_live and self._verifies:
            await self.upload_dir(self.environment_dir, "/tests")
        elif self._is_live:
            script = File((self.environment_dir / "oncall").read_bytes(), mode=0o755)
            await self._unpack({"oncall": script}, "/usr/local/bin")
            await in_thread(self._start_episode)
        elif not self._verifies:
            await self.upload_dir(self.environment_dir / "app", _WORKDIR)
            await self._run(f"chown -R nobody {_WORKDIR}")

    async def stop(self, delete: bool) -> None:
        host, self._host = self._host, None
        if host:
            await in_thread(self._held.close)

    async def stop_service(self, service: str) -> None:
        """Stop whatever the agent has left running, before its work is graded."""
        if self._host:
            await in_thread(self._host.freeze)

    async def service_exec(
        self, command: str, *, service: str | None = None, **settings: Any
    ) -> ExecResult:
        """Harbor asks the `gym` service only to finish, and whether its file is a folder."""
        if self.is_main_service(service):
            return await self.exec(command, **settings)
        if self._live and command.endswith(" finish"):
            await in_thread(self._live.finish)
            return ExecResult(return_code=0)
        return ExecResult(return_code=1)

    async def service_download_file(
        self, source_path: str, target_path: Path | str, *, service: str | None = None
    ) -> None:
        """The `gym` service's one file is the grade."""
        if self.is_main_service(service):
            await self.download_file(source_path, target_path)
        else:
            shutil.copyfile(self._grade_file, target_path)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        if self._verifies and not self._is_live and command.startswith(_RUN_TESTS):
            await self._verify()
            return ExecResult(return_code=0)
        variables = {"HOME": "/tmp", **(self._merge_env(env) or {})}
        words = [
            *("setpriv", f"--reuid={self._resolve_user(user) or 0}", "--regid=nogroup"),
            *("--clear-groups", "--no-new-privs", "env", f"--chdir={cwd or _WORKDIR}"),
            *(f"{name}={value}" for name, value in variables.items()),
            *("bash", "-c", command),
        ]
        done = await self._call(shlex.join(words), seconds=timeout_sec or _LONGEST_COMMAND_SECONDS)
        return ExecResult(stdout=done.output, return_code=124 if done.timed_out else done.exit_code)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        target = PurePosixPath(target_path)
        await self._unpack({target.name: _file(Path(source_path))}, str(target.parent))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        paths = [path for path in Path(source_dir).rglob("*") if not path.is_symlink()]
        files = {str(path.relative_to(source_dir)): _file(path) for path in paths if path.is_file()}
        await self._unpack(files, target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        source = shlex.quote(source_path)
        content = await self._fetch(f"test -f {source} && cat {source}")
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(content)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        # tar fails with 1 if a file changes as it is read, and the archive is still good.
        tar = f"tar -c --hard-dereference -C {shlex.quote(source_dir)} . 2>/dev/null"
        packed = await self._fetch(f"{tar} || test $? = 1")
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
            files = [member for member in archive if member.isfile()]
            await in_thread(lambda: archive.extractall(target_dir, files, filter="data"))

    def _boot(self) -> None:
        self._host = host = self._held.enter_context(Host(HostSpec()))
        host.boot()
        if not host.wait_until_booted():
            raise InfrastructureError("The host did not boot.")
        host.limit_cpu()

    def _start_episode(self) -> None:
        assert self._host
        held = self._held
        self._grade_file = Path(held.enter_context(tempfile.TemporaryDirectory()), "grade.json")
        self._live = task = LiveTask(self.environment_dir.parent / _LIVE_MANIFEST, self._grade_file)
        held.callback(task.close)
        task.start()
        held.enter_context(in_background(task.app, self._host.listen(PORT)))

    async def _verify(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder, logs = Path(scratch, "app"), Path(scratch, "logs")
            logs.mkdir()
            await self.download_dir(_WORKDIR, folder)
            await in_thread(lambda: verify(self.environment_dir, folder, logs))
            await self.upload_dir(logs, _LOGS)

    async def _unpack(self, files: dict[str, File], folder: str) -> None:
        target = shlex.quote(folder)
        await self._run(f"mkdir -p {target} && tar -x -C {target}", pack(files))

    async def _fetch(self, command: str) -> bytes:
        encoded = await self._run(f"set -o pipefail; {{ {command}; }} | base64 -w0")
        return base64.b64decode(encoded, validate=True)

    async def _run(self, command: str, stdin: bytes = b"") -> str:
        done = await self._call(command, stdin, _TRANSFER_SECONDS, _MAX_TRANSFER_BYTES)
        if not done.ok:
            raise InfrastructureError(f"`{command}` failed in the host: {done.output[-500:]}")
        return done.output

    async def _call(
        self, command: str, stdin: bytes = b"", seconds: float = 0, keep: int = 2**20
    ) -> Completed:
        host = self._host
        if host is None:
            raise InfrastructureError("The host is not running.")

        def run() -> Completed:
            with self._one_at_a_time:
                return host.run(command, stdin=stdin, seconds=seconds, keep=keep)

        return await in_thread(run, on_cancel=host.interrupt)


def _file(path: Path) -> File:
    return File(path.read_bytes(), mode=0o755 if path.stat().st_mode & 0o100 else 0o644)
