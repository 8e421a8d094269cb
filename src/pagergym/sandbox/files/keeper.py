"""Keeps one host: mounts its disks, runs runc, and lends its owner sockets and files.

It is PID 1 of namespaces that hold the host, so when its channel closes, for whatever reason,
the host's processes and mounts end with it. It is out of the host's sight and reach.
"""

import contextlib
import marshal
import os
import socket
import sys

sys.path.append(os.path.dirname(__file__))
import confined
from confined import SHIFT, libc

MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT, MS_BIND = 1, 2, 4, 8, 32, 4096
MS_REC = 16384
CLONE_NEWUSER, CLONE_NEWNET = 0x1000_0000, 0x4000_0000
SIGKILL = 9
ROOT = "/run/root"
SHARED = "/run/host"  # the host sees it, read-only, under the same name

# Quotas that every host would otherwise draw from the user's one allowance.
USER_LIMITS = {
    "inotify_instances": 24,
    "inotify_watches": 1024,
    "user_namespaces": 0,
    **{f"{kind}_namespaces": 64 for kind in ("mnt", "net", "pid", "ipc", "uts", "cgroup")},
}


def checked(result: int, what: str) -> None:
    if result < 0:
        code = confined.ctypes.get_errno()
        raise OSError(code, f"{what}: {os.strerror(code)}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = (os.fsencode(text) for text in (source, target, kind))
    checked(libc.mount(*names, flags, options.encode()), f"mount {kind or source} on {target}")


def write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def in_child(work) -> int:
    """Run `work` in a forked copy, and return its exit status."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1]
    try:
        work()
        os._exit(0)
    except BaseException as error:
        os.write(2, f"{error}\n".encode())
        os._exit(1)


def remove_cgroups(parent: int, name: str) -> None:
    for _, folders, _, folder in os.fwalk(name, topdown=False, dir_fd=parent):
        for inner in folders:
            os.rmdir(inner, dir_fd=folder)
    os.rmdir(name, dir_fd=parent)


class Keeper:
    """Each public method is a request. Sockets and files in a reply travel as descriptors."""

    def __init__(self) -> None:
        self.cgroups: list[int] = []  # the parent in each hierarchy, version 2 first
        self.boots = 0

    def prepare(self, image, disks, runc, config, cgroup_parents, cgroup_name, shared):
        self.runc, self.cgroup_name = os.open(runc, os.O_PATH), cgroup_name
        self.cgroups = [os.open(path, os.O_RDONLY) for path in cgroup_parents]
        self._hide_cgroups()
        os.umask(0o022)
        os.chdir(image)  # /run is about to be covered, and the image may lie beneath it
        mount("tmpfs", "/run", "tmpfs", 0, "size=4m,mode=755")
        for folder in ("/run/image", SHARED, ROOT):
            os.mkdir(folder)
        mount(".", "/run/image", flags=MS_BIND)
        os.chdir("/run")
        self._mount_disk("vda", *disks[0])
        self.root = os.open(ROOT, os.O_PATH)
        self.upper = os.open("/run/vda/upper", os.O_PATH)
        for letter, disk in zip("bcdefghijk", disks[1:], strict=False):
            self._mount_disk(f"vd{letter}", *disk)
        write("/run/config.json", config)
        for name, content in shared.items():
            write(f"{SHARED}/{name}", content)
        return (open(f"{SHARED}/meminfo", "wb"),)

    def boot(self):
        self.boots += 1
        unified = self.cgroups[0]
        for name in ("host", "console"):
            os.mkdir(f"{self.cgroup_name}/{name}", dir_fd=unified)
        for name in (".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"):
            os.chown(f"{self.cgroup_name}/host/{name}", SHIFT, SHIFT, dir_fd=unified)
        notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{SHARED}/notify")
        notify.bind(f"{SHARED}/notify")
        os.chown(f"{SHARED}/notify", SHIFT, SHIFT)
        self._runc("host", ["run", "--detach", "--no-new-keyring", "--pid-file", "/run/pid"])
        with open("/run/pid") as file:
            pid = int(file.read())
        with open(f"/proc/{pid}/ns/net") as network:
            checked(libc.setns(network.fileno(), CLONE_NEWNET), "join the host's network")
        if in_child(lambda: self._limit_user(pid)):
            raise OSError("cannot limit the host's share of kernel objects")
        return notify, open(os.pidfd_open(pid), "rb", buffering=0)

    def console(self, argv):
        self.reap()
        ours, theirs = socket.socketpair()
        with theirs:
            self._runc("console", ["exec", "--detach"], argv, theirs.fileno())
        return (ours,)

    def execute(self, argv):
        self._runc("console", ["exec"], argv)

    def reap(self):
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass

    def halt(self):
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        for name in ("host", "console") if self.cgroups else ():
            with contextlib.suppress(FileNotFoundError):
                remove_cgroups(self.cgroups[0], f"{self.cgroup_name}/{name}")

    def new_socket(self, family):
        return (socket.socket(family),)

    def listening_ports(self):
        ports = []
        for table in ("tcp", "tcp6"):
            with contextlib.suppress(FileNotFoundError), open(f"/proc/self/net/{table}") as rows:
                listening = (row[1] for row in map(str.split, rows) if row[3] == "0A")
                ports += [int(address.rpartition(":")[2], 16) for address in listening]
        return ports

    def read(self, path, limit):
        return confined.read(self.root, path, limit)

    def stat(self, path):
        return confined.status_of(self.root, path)

    def space(self, path):
        return confined.space(self.root, path)

    def walk(self, path):
        return confined.walk(self.root, path)

    def changes(self):
        return confined.walk(self.upper, "/")

    def put(self, entries):
        for entry in entries:
            confined.put(self.root, *entry)

    def set_times(self, times):
        for path, mtime in times.items():
            confined.set_time(self.root, path, mtime)

    def _hide_cgroups(self) -> None:
        """runc would make cgroups of its own wherever it may. Our descriptors stay writable."""
        mount("/sys/fs/cgroup", "/sys/fs/cgroup", flags=MS_BIND | MS_REC)
        with open("/proc/self/mounts") as mounts:
            targets = {row[1] for row in map(str.split, mounts) if row[2].startswith("cgroup")}
        read_only = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC
        for target in targets:
            mount("", target, flags=read_only)

    def _mount_disk(self, name: str, path: str, megabytes: int, inodes: int) -> None:
        """A tmpfs of fixed size over what the image has there, so that it can really fill."""
        target, lower = ROOT + path.rstrip("/"), "/run/image" + path.rstrip("/")
        options = f"size={megabytes}m,nr_inodes={inodes},mode=755,uid={SHIFT},gid={SHIFT}"
        device, store = f"/dev/{name}", f"/run/{name}"
        if not os.path.isdir(lower):
            confined.make_folders(self.root, path)
            mount(device, target, "tmpfs", MS_NODEV, options)
            return
        os.mkdir(store)
        mount("tmpfs", store, "tmpfs", 0, options)
        below = os.stat(lower)
        os.mkdir(f"{store}/work")
        os.mkdir(f"{store}/upper", below.st_mode)
        os.chown(f"{store}/upper", below.st_uid, below.st_gid)
        layers = f"lowerdir={lower},upperdir={store}/upper,workdir={store}/work"
        mount(device, target, "overlay", MS_NODEV, f"{layers},userxattr")

    def _limit_user(self, pid: int) -> None:
        with open(f"/proc/{pid}/ns/user") as users:
            checked(libc.setns(users.fileno(), CLONE_NEWUSER), "join the host's ids")
        for name, limit in USER_LIMITS.items():
            write(f"/proc/sys/user/max_{name}", str(limit).encode())

    def _runc(self, cgroup: str, action: list[str], argv=(), stdin: int | None = None) -> None:
        def become_runc() -> None:
            for number, parent in enumerate(self.cgroups):
                procs = f"{self.cgroup_name}/{'' if number else cgroup}/cgroup.procs"
                os.write(os.open(procs, os.O_WRONLY, dir_fd=parent), b"0")
            # The host inherits these three, so none may lead back to us.
            null = os.open("/dev/null", os.O_RDWR)
            for source, target in ((null if stdin is None else stdin, 0), (null, 1), (null, 2)):
                os.dup2(source, target)
            options = ["--rootless=true", "--root=/run/runc", "--log=/run/runc.log"]
            command = ["runc", *options, *action, f"boot{self.boots}", *argv]
            os.execve(self.runc, command, {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

        write("/run/runc.log", b"")
        if in_child(become_runc):
            with open("/run/runc.log") as log:
                raise OSError(f"runc {action[0]} failed: {log.read()[-600:].strip()}")


def answer(keeper: Keeper, request: bytes) -> tuple[tuple, tuple]:
    name, arguments = marshal.loads(request)
    try:
        value = getattr(keeper, name)(*arguments)
    except OSError as error:
        return (error.errno or -1, str(error)), ()
    if isinstance(value, tuple) and value and hasattr(value[0], "fileno"):
        return (0, None), value
    return (0, value), ()


def serve(keeper: Keeper, channel: socket.socket) -> None:
    """A message is one byte and a memory file, which holds the request and then the reply."""
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        os.set_inheritable(descriptors[0], False)
        with open(descriptors[0], "r+b") as message:
            reply, lent = answer(keeper, message.read())
            message.seek(0)
            message.truncate()
            message.write(marshal.dumps(reply))
        socket.send_fds(channel, [b"."], [item.fileno() for item in lent])
        for item in lent:
            item.close()


def main() -> None:
    assert os.getpid() == 1, "halt() kills every process that it can see"
    keeper = Keeper()
    try:
        with contextlib.suppress(ConnectionError):
            serve(keeper, socket.socket(fileno=0))
    finally:
        keeper.halt()
        for parent in keeper.cgroups:
            with contextlib.suppress(FileNotFoundError):
                remove_cgroups(parent, keeper.cgroup_name)


main()
