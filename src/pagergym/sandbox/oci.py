"""The runc configuration of a host."""

from __future__ import annotations

import json
from typing import Any

from pagergym.sandbox import seccomp
from pagergym.sandbox.namespace import ID_COUNT

# Without NET_ADMIN, NET_RAW and MKNOD, much of the kernel is out of reach. Without SYS_RESOURCE,
# the host cannot lift its own quotas.
_CAPABILITIES = [
    f"CAP_{name}"
    for name in (
        *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL"),
        *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_ADMIN", "SYS_BOOT"),
        *("SYS_CHROOT", "SYS_NICE", "SYS_PTRACE"),
    )
]
_NAMESPACES = ("user", "pid", "network", "mount", "ipc", "uts", "cgroup")


def config(hostname: str) -> bytes:
    """The config.json that a keeper gives to runc."""
    import resource

    descriptors = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 16_384)
    limits = {"NOFILE": descriptors, "CORE": 0, "SIGPENDING": 1024}
    ids = [{"containerID": 0, "hostID": 1, "size": ID_COUNT}]
    document = {
        "ociVersion": "1.0.2",
        "hostname": hostname,
        "root": {"path": "/run/root"},
        "process": {
            "args": ["/sbin/init"],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "env": ["PATH=/usr/sbin:/usr/bin", "container=oci", "NOTIFY_SOCKET=/run/host/notify"],
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), _CAPABILITIES),
            "rlimits": [
                {"type": f"RLIMIT_{name}", "soft": value, "hard": value}
                for name, value in limits.items()
            ],
        },
        "mounts": [
            _mount("/proc", "proc", "noexec", "nodev"),
            _mount("/dev", "tmpfs", "mode=755", "size=1m"),
            _mount("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "mode=0620", "max=32"),
            _mount("/dev/shm", "tmpfs", "nodev", "mode=1777", "size=32m"),
            _mount("/run", "tmpfs", "nodev", "mode=755", "size=32m"),
            _mount("/run/lock", "tmpfs", "nodev", "mode=1777", "size=1m"),
            _mount("/sys", "sysfs", "noexec", "nodev", "ro"),
            _mount("/sys/fs/cgroup", "cgroup2", "noexec", "nodev"),
            _read_only("/run/host", "/run/host"),
            _read_only("/run/host/meminfo", "/proc/meminfo"),
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in _NAMESPACES],
            "uidMappings": ids,
            "gidMappings": ids,
            "seccomp": seccomp.host_profile(),
            "maskedPaths": ["/proc/cmdline", "/proc/keys", "/proc/timer_list", "/sys/firmware"],
            "readonlyPaths": ["/proc/sys", "/proc/sysrq-trigger"],
        },
    }
    return json.dumps(document).encode()


def _mount(target: str, kind: str, *options: str) -> dict[str, Any]:
    return {"destination": target, "type": kind, "source": kind, "options": ["nosuid", *options]}


def _read_only(source: str, target: str) -> dict[str, Any]:
    return {"destination": target, "type": "bind", "source": source, "options": ["bind", "ro"]}
