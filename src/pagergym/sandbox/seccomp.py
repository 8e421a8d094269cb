"""The system-call filter: as an OCI profile for hosts, and as BPF for jails."""

from __future__ import annotations

import ctypes
import errno
import socket
import tempfile
from dataclasses import dataclass
from functools import cache
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import remedies
from pagergym.sandbox.namespace import FILES

_CLONE_NEWUSER = 0x1000_0000
_ALL_BITS = 2**64 - 1
_ALLOW = 0x7FFF_0000
_ERRNO = 0x0005_0000
_MASKED_EQUAL = 7


@dataclass(frozen=True)
class _FirstArgument:
    """Allows `call` when its first argument, under `mask`, is `value`."""

    call: str
    mask: int
    value: int


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def host_profile() -> dict[str, Any]:
    """The filter of a host, as runc takes it."""
    conditional = [
        {
            "names": [rule.call],
            "action": "SCMP_ACT_ALLOW",
            "args": [
                {"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": rule.mask, "valueTwo": rule.value}
            ],
        }
        for rule in _conditional_calls()
    ]
    everywhere, hosts_only = _listed_calls()
    return {
        "defaultAction": "SCMP_ACT_ERRNO",
        "defaultErrnoRet": errno.ENOSYS,
        "syscalls": [{"names": everywhere + hosts_only, "action": "SCMP_ACT_ALLOW"}, *conditional],
    }


@cache
def jail_program() -> bytes:
    """The filter of a jail, compiled for bubblewrap."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        missing = f"libseccomp is not installed. {remedies.install('libseccomp2')}"
        raise InfrastructureError(missing) from error
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ERRNO | errno.ENOSYS))

    def allow(call: str, *comparisons: _Comparison) -> None:
        number = library.seccomp_syscall_resolve_name(call.encode())
        if number >= 0:  # the others don't exist on this architecture
            array = (_Comparison * len(comparisons))(*comparisons)
            if library.seccomp_rule_add_array(context, _ALLOW, number, len(array), array):
                raise InfrastructureError(f"libseccomp refused the rule for {call}.")

    try:
        for call in _listed_calls()[0]:
            allow(call)
        for rule in _conditional_calls():
            allow(rule.call, _Comparison(0, _MASKED_EQUAL, rule.mask, rule.value))
        with tempfile.TemporaryFile() as compiled:
            if library.seccomp_export_bpf(context, compiled.fileno()):
                raise InfrastructureError("libseccomp could not compile the filter.")
            compiled.seek(0)
            return compiled.read()
    finally:
        library.seccomp_release(context)


def _conditional_calls() -> list[_FirstArgument]:
    """No nested user namespace, and no exotic socket family: most kernel exploits need one."""
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
    return [
        *(_FirstArgument(call, _CLONE_NEWUSER, 0) for call in ("clone", "unshare")),
        *(_FirstArgument("socket", _ALL_BITS, int(family)) for family in families),
    ]


@cache
def _listed_calls() -> tuple[list[str], list[str]]:
    lines = (FILES / "syscalls.txt").read_text().splitlines()
    listed = " ".join(line for line in lines if not line.startswith("#"))
    everywhere, _, hosts_only = listed.partition("[host]")
    return everywhere.split(), hosts_only.split()
