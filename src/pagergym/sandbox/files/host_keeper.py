"""A keeper's work for one host: it mounts the disks, runs runc, and lends sockets and files."""

import contextlib
import errno
import os
import select
import socket
import stat

import confined
import kernel
from kernel import (
    MS_BIND,
    MS_NODEV,
    MS_NOEXEC,
    MS_NOSUID,
    MS_RDONLY,
    MS_REC,
    MS_REMOUNT,
    SHIFT,
    SIGKILL,
    mount,
    write,
)

ROOT, IMAGE = "/run/root", "/run/image"
SHARED = "/run/host"  # the host sees it, read-only, under the same name

# Quotas that every host would otherwise draw from the user's one allowance.
USER_LIMITS = {
    "inotify_instances": 24,
    "inotify_watches": 1024,
    "user_namespaces": 0,
    **{f"{kind}_namespaces": 64 for kind in ("mnt", "net", "pid", "ipc", "uts", "cgroup")},
}


def remove_cgroups(parent: int, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        for _, folders, _, folder in os.fwalk(name, topdown=False, dir_fd=parent):
            for inner in folders:
                os.rmdir(inner, dir_fd=folder)
        os.rmdir(name, dir_fd=parent)


def configure_network(image: str, network: int, program: str, commands: str) -> None:
    """Run the image's `ip` or `tc`, so that the machine needs neither."""
    with open(os.memfd_create("in"), "w+") as given, open(os.memfd_create("out")) as said:
        given.write(commands)
        given.seek(0)

        def become_it() -> None:
            for source, target in ((given, 0), (said, 1), (said, 2)):
                os.dup2(source.fileno(), target)
            kernel.join(network, kernel.CLONE_NEWNET)
            os.chroot(image)
            os.execve(f"/usr/sbin/{program}", [program, "-batch", "-"], {})

        if os.waitpid(kernel.fork(become_it), 0)[1]:
            said.seek(0)
            raise OSError(errno.ENETDOWN, f"{program} failed: {said.read().strip()}")


class HostKeeper:
    """Each public method is a request. Sockets and files in a reply travel as descriptors."""

    def __init__(self, bridge: int | None = None) -> None:
        self.bridge = bridge  # the network namespace of the host's fleet
        self.cgroups: list[int] = []  # the parent in each hierarchy, version 2 first
        self.pid = 0  # of the host's PID 1, once it has had one
        self.written: dict[str, int] = {}  # by disk, the folder that holds what was written to it

    def prepare(self, layers, disks, runc, config, cgroup_parents, cgroup_name, shared):
        self.runc, self.cgroup_name = os.open(runc, os.O_PATH), cgroup_name
        self.cgroups = [os.open(path, os.O_RDONLY) for path in cgroup_parents]
        self._hide_cgroups()
        os.umask(0o022)
        sources = [os.open(layer, os.O_PATH) for layer in layers]  # they may lie beneath /run
        mount("tmpfs", "/run", "tmpfs", 0, "size=4m,mode=755")
        self.layers = [f"/run/layer{number}" for number in range(len(layers) - 1)] + [IMAGE]
        for folder in (*self.layers, SHARED, ROOT):
            os.mkdir(folder)
        for source, layer in zip(sources, self.layers, strict=True):
            mount(f"/proc/self/fd/{source}", layer, flags=MS_BIND)
            os.close(source)
        os.chdir("/run")
        self._replace_editors()
        self._mount_disk("vda", *disks[0])
        self.root = os.open(ROOT, os.O_PATH)
        for letter, disk in zip("bcdefghijk", disks[1:], strict=False):
            self._mount_disk(f"vd{letter}", *disk)
        if self.bridge is not None:
            mount("/proc", f"{IMAGE}/proc", flags=MS_BIND)  # for `ip` and `tc`
        write("/run/config.json", config)
        for name, content in shared.items():
            write(f"{SHARED}/{name}", content)
            os.chmod(f"{SHARED}/{name}", 0o755)

    def share(self, name):
        return (open(os.open(f"{SHARED}/{name}", os.O_RDWR | os.O_CREAT, 0o644), "r+b"),)

    def boot(self, plugging):
        for folder, _, files in os.walk("/run/runc", topdown=False):  # the last boot's records
            for name in files:
                os.unlink(f"{folder}/{name}")
            os.rmdir(folder)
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
        # A fleet's host waits between the two steps, so that it has eth0 from its first moment.
        action = ["create"] if plugging else ["run", "--detach"]
        self._runc("host", [*action, "--no-new-keyring", "--pid-file", "/run/pid"])
        with open("/run/pid") as file:
            pid = int(file.read())
        with open(f"/proc/{pid}/ns/net") as network:
            kernel.join(network.fileno(), kernel.CLONE_NEWNET)
        self.pid = pid
        if os.waitpid(kernel.fork(self._limit_user), 0)[1]:
            raise OSError("cannot limit the host's share of kernel objects")
        if plugging:
            self.configure(plugging)
            self._runc("console", ["start"])
        return notify, open(os.pidfd_open(pid), "rb", buffering=0)

    def configure(self, steps):
        with open("/proc/self/ns/net") as own:
            for side, program, commands in steps:
                network = self.bridge if side == "bridge" else own.fileno()
                configure_network(IMAGE, network, program, commands)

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
            remove_cgroups(self.cgroups[0], f"{self.cgroup_name}/{name}")

    def finish(self):
        self.halt()
        for parent in self.cgroups:
            remove_cgroups(parent, self.cgroup_name)

    def new_socket(self):
        if not self.pid:  # we are still on the machine's network
            raise OSError(errno.EHOSTDOWN, "the host has never booted")
        return (socket.socket(),)

    def listening_ports(self):
        ports = []
        for table in ("tcp", "tcp6") if self.pid else ():
            with contextlib.suppress(FileNotFoundError), open(f"/proc/self/net/{table}") as rows:
                listening = (row[1] for row in map(str.split, rows) if row[3] == "0A")
                ports += [int(address.rpartition(":")[2], 16) for address in listening]
        return ports

    def read(self, path, limit, offset):
        return confined.read(self.root, path, limit, offset)

    def differing(self, contents):
        def is_same(path: str) -> bool:
            with contextlib.suppress(OSError):
                return self.read(path, len(contents[path]) + 1, 0) == contents[path]
            return False

        return [path for path in contents if not is_same(path)]

    def stat(self, path):
        return confined.status_of(self.root, path)

    def space(self, path):
        return confined.space(self.root, path)

    def walk(self, path):
        return confined.walk(self.root, path)

    def changes(self, disk):
        found = confined.walk(self.written[disk], "/")
        return {disk.rstrip("/") + path: entry for path, entry in found.items()}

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

    def _replace_editors(self) -> None:
        """In a layer of its own, which reaches `sudo` and `visudo` as EDITOR would not."""
        top = "/run/editors"
        os.makedirs(f"{top}/etc/alternatives")
        for name in ("editor", "vi", "view"):
            os.symlink(f"{SHARED}/editor", f"{top}/etc/alternatives/{name}")
            os.lchown(f"{top}/etc/alternatives/{name}", SHIFT, SHIFT)
        for folder in ("", "/etc", "/etc/alternatives"):
            os.chown(top + folder, SHIFT, SHIFT)
            os.utime(top + folder, (os.stat(IMAGE + folder).st_mtime,) * 2)
        self.layers.insert(0, top)

    def _mount_disk(self, name: str, path: str, megabytes: int, inodes: int) -> None:
        """A tmpfs of fixed size over what the image has there, so that it can really fill."""
        target = ROOT + path.rstrip("/")
        lower = [found for layer in self.layers if os.path.isdir(found := layer + path.rstrip("/"))]
        options = f"size={megabytes}m,nr_inodes={inodes},mode=755,uid={SHIFT},gid={SHIFT}"
        device, store = f"/dev/{name}", f"/run/{name}"
        if not lower:
            confined.make_folders(self.root, path)
            mount(device, target, "tmpfs", MS_NODEV, options)
            self.written[path] = os.open(target, os.O_PATH)
            return
        os.mkdir(store)
        mount("tmpfs", store, "tmpfs", 0, options)
        below = os.stat(lower[0])
        os.mkdir(f"{store}/work")
        os.mkdir(f"{store}/upper", below.st_mode)
        os.chown(f"{store}/upper", below.st_uid, below.st_gid)
        layers = f"lowerdir={':'.join(lower)},upperdir={store}/upper,workdir={store}/work"
        mount(device, target, "overlay", MS_NODEV, f"{layers},userxattr")
        self.written[path] = os.open(f"{store}/upper", os.O_PATH)

    def _limit_user(self) -> None:
        with open(f"/proc/{self.pid}/ns/user") as users:
            kernel.join(users.fileno(), kernel.CLONE_NEWUSER)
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
            command = ["runc", *options, *action, "host", *argv]
            os.execve(self.runc, command, {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

        for name in ("/etc/passwd", "/etc/group"):  # runc would wait for a writer
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if stat.S_ISFIFO(self.stat(name)[0]):
                    raise OSError(errno.EINVAL, f"{name} is a pipe")
        write("/run/runc.log", b"")
        pid = kernel.fork(become_runc)
        with open(os.pidfd_open(pid), "rb", buffering=0) as ended:
            if ended not in select.select([ended, 0], [], [])[0]:  # our owner has waited enough
                os.kill(pid, SIGKILL)
                os.waitpid(pid, 0)
                self._kill_runc_helpers(cgroup)
                raise OSError(errno.ETIMEDOUT, f"runc {action[0]} did not finish")
        if os.waitpid(pid, 0)[1]:
            with open("/run/runc.log") as log:
                raise OSError(f"runc {action[0]} failed: {log.read()[-600:].strip()}")

    def _kill_runc_helpers(self, cgroup: str) -> None:
        procs = os.open(f"{self.cgroup_name}/{cgroup}/cgroup.procs", 0, dir_fd=self.cgroups[0])
        with open(procs) as pids:
            for pid in pids.read().split():
                with contextlib.suppress(OSError), open(f"/proc/{pid}/comm", "rb") as name:
                    if name.read().startswith(b"runc:"):
                        os.kill(int(pid), SIGKILL)
