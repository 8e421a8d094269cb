"""The keeper's access to a host's files. Every look-up stays inside the host's root.

The host's root user may have planted links, pipes or very deep folders, and may still be running.
"""

import contextlib
import ctypes
import errno
import os
import stat
import struct

from kernel import SHIFT, libc

OPENAT2 = 437  # the same on every architecture
RESOLVE_NO_MAGICLINKS, RESOLVE_IN_ROOT = 0x02, 0x10
MAX_DEPTH = 64


def open_in(root: int, path: str, flags: int) -> int:
    if "\0" in path:
        raise OSError(errno.EINVAL, "A path holds no NUL")
    how = struct.pack("QQQ", flags | os.O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)
    while True:
        opened = libc.syscall(OPENAT2, root, os.fsencode(path), how, ctypes.c_size_t(len(how)))
        if opened >= 0:
            return opened
        if (code := ctypes.get_errno()) != errno.EAGAIN:  # EAGAIN: it raced with a rename
            raise OSError(code, os.strerror(code), path)


@contextlib.contextmanager
def opened_in(root: int, path: str, flags: int):
    descriptor = open_in(root, path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read(root: int, path: str, limit: int, offset: int) -> bytes:
    with opened_in(root, path, os.O_PATH) as found:
        if not stat.S_ISREG(os.fstat(found).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", path)
        with open(f"/proc/self/fd/{found}", "rb") as file:
            file.seek(offset)
            return file.read(limit)


def describe(status: os.stat_result) -> tuple:
    owner = (status.st_uid - SHIFT, status.st_gid - SHIFT)
    return (status.st_mode, *owner, status.st_size, status.st_mtime, status.st_ctime)


def status_of(root: int, path: str) -> tuple:
    with opened_in(root, path, os.O_PATH) as found:
        return describe(os.fstat(found))


def space(root: int, path: str) -> tuple[int, int, int, int]:
    with opened_in(root, path, os.O_PATH) as found:
        disk = os.statvfs(found)
    return disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize, disk.f_files, disk.f_ffree


def walk(root: int, path: str, depth: int = MAX_DEPTH) -> dict[str, tuple]:
    found = {}
    with opened_in(root, path, os.O_RDONLY | os.O_DIRECTORY) as folder:
        for name in os.listdir(folder):
            inner = os.path.join(path, name)
            with contextlib.suppress(OSError):  # it went away
                status = os.lstat(name, dir_fd=folder)
                found[inner] = describe(status)
                if stat.S_ISDIR(status.st_mode) and depth:
                    found.update(walk(root, inner, depth - 1))
    return found


def make_folders(root: int, path: str) -> None:
    try:
        os.close(open_in(root, path, os.O_PATH | os.O_DIRECTORY))
    except FileNotFoundError:
        put(root, path, None, 0o755, 0, 0, None, None)


def put(root, path, content, mode, uid, gid, mtime, link_to) -> None:
    parent, name = os.path.split(path)
    make_folders(root, parent)
    with opened_in(root, parent, os.O_RDONLY | os.O_DIRECTORY) as folder:
        if content is None and link_to is None:
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)
            flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        else:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        if link_to is not None:
            os.symlink(link_to, name, dir_fd=folder)
        else:
            made = os.open(name, flags, 0o600, dir_fd=folder)
            try:
                unwritten = memoryview(content or b"")
                while unwritten:
                    unwritten = unwritten[os.write(made, unwritten) :]
                os.fchmod(made, mode)
            finally:
                os.close(made)
        os.chown(name, uid + SHIFT, gid + SHIFT, dir_fd=folder, follow_symlinks=False)
        if mtime is not None:
            os.utime(name, (mtime, mtime), dir_fd=folder, follow_symlinks=False)


def set_time(root: int, path: str, mtime: float) -> None:
    parent, name = os.path.split(path)
    with contextlib.suppress(FileNotFoundError), opened_in(root, parent, os.O_PATH) as folder:
        os.utime(name, (mtime, mtime), dir_fd=folder, follow_symlinks=False)
