"""The system calls that our helpers need and the standard library lacks."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)

MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT, MS_BIND = 1, 2, 4, 8, 32, 4096
MS_REC = 16384
CLONE_NEWNS, CLONE_NEWUTS = 0x0002_0000, 0x0400_0000
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x1000_0000, 0x2000_0000, 0x4000_0000
SIGKILL = 9
SHIFT = 1  # a host's id 0 is our id 1


def checked(result: int, what: str) -> None:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{what}: {os.strerror(code)}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = (os.fsencode(text) for text in (source, target, kind))
    checked(libc.mount(*names, flags, options.encode()), f"mount {kind or source} on {target}")


def unshare(kinds: int) -> None:
    checked(libc.unshare(kinds), "make a namespace")


def join(namespace: int, kind: int) -> None:
    checked(libc.setns(namespace, kind), "join a namespace")


def write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def fork(work) -> int:
    """Start `work` in a forked copy, and return its pid."""
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    except BaseException as error:
        os.write(2, f"{error}\n".encode())
        os._exit(1)
