"""A keeper: it answers its owner's requests about one host, or about one fleet.

Usage: keeper.py host|fleet

It is PID 1 of namespaces that hold what it keeps, so when its channel closes, for whatever reason,
those processes and mounts end with it. It is out of a host's sight and reach.
"""

import contextlib
import errno
import fcntl
import marshal
import os
import select
import signal
import socket
import sys

sys.path.append(os.path.dirname(__file__))
import kernel
from host_keeper import HostKeeper, configure_network, remove_cgroups


class FleetKeeper:
    """Holds the bridge's network namespace. Its hosts' keepers share its user namespace."""

    def __init__(self) -> None:
        self.cgroups: list[int] = []

    def prepare(self, image, commands, cgroup_parents, cgroup_name):
        self.cgroup_name = cgroup_name
        self.cgroups = [os.open(path, os.O_RDONLY) for path in cgroup_parents]
        kernel.unshare(kernel.CLONE_NEWNET)
        with open("/proc/self/ns/net") as network:
            configure_network(image, network.fileno(), "ip", commands)

    def new_keeper(self):
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

        def become_keeper() -> None:
            os.dup2(theirs.fileno(), 0)
            os.closerange(3, 1024)
            kernel.unshare(kernel.CLONE_NEWNS)
            kernel.mount(
                "proc", "/proc", "proc", kernel.MS_NOSUID | kernel.MS_NODEV | kernel.MS_NOEXEC
            )
            keep(HostKeeper(bridge=os.open("/proc/self/ns/net", os.O_RDONLY)))

        with theirs, open("/proc/self/ns/pid") as own:
            kernel.unshare(kernel.CLONE_NEWPID)
            try:
                pid = kernel.fork(become_keeper)
            finally:
                kernel.join(own.fileno(), kernel.CLONE_NEWPID)
        return ours, open(os.pidfd_open(pid), "rb", buffering=0)

    def new_socket(self, kind):
        return (socket.socket(socket.AF_INET, kind),)

    def finish(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while True:  # the hosts' keepers have lost their owner too
                os.wait()
        for parent in self.cgroups:
            remove_cgroups(parent, self.cgroup_name)


def answer(keeper, request: bytes) -> tuple[tuple, tuple]:
    name, arguments = marshal.loads(request)
    try:
        value = getattr(keeper, name)(*arguments)
    except OSError as error:
        return (error.errno or -1, str(error)), ()
    except (ValueError, OverflowError) as error:  # such as a NUL in a path that an agent chose
        return (errno.EINVAL, str(error)), ()
    if isinstance(value, tuple) and value and hasattr(value[0], "fileno"):
        return (0, None), value
    return (0, value), ()


def serve(keeper, channel: socket.socket) -> None:
    """A message is one byte and a memory file, which holds the request and then the reply.

    A byte alone cancels the request in hand.
    """
    while (received := socket.recv_fds(channel, 1, 1))[0]:
        for descriptor in received[1]:
            os.set_inheritable(descriptor, False)
            with open(descriptor, "r+b") as message:
                reply, lent = answer(keeper, message.read())
                message.seek(0)
                message.truncate()
                message.write(marshal.dumps(reply))
            socket.send_fds(channel, [b"."], [item.fileno() for item in lent])
            for item in lent:
                item.close()


def exit_with_owner() -> None:
    """Have the kernel interrupt whatever we are doing once the channel closes."""
    hung_up = select.poll()
    hung_up.register(0, select.POLLRDHUP)

    def check(*_) -> None:
        if hung_up.poll(0):
            signal.signal(signal.SIGIO, lambda *_: None)
            raise SystemExit

    signal.signal(signal.SIGIO, check)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def keep(keeper) -> None:
    assert os.getpid() == 1, "halt() kills every process that it can see"
    with contextlib.suppress(ConnectionError, SystemExit):
        try:
            exit_with_owner()
            serve(keeper, socket.socket(fileno=0))
        finally:
            signal.signal(signal.SIGIO, lambda *_: None)
    keeper.finish()


keep(FleetKeeper() if sys.argv[1] == "fleet" else HostKeeper())
