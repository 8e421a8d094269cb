"""A second system-call filter, inside the jail's own, for the process that runs a submission.

The server outlives it and serves other episodes. So it may compute, read files and use its pipe,
and may do nothing that lasts: no file written, no signal sent, no process started.
"""

import ctypes
import errno
import fcntl
import os

ALLOW = 0x7FFF_0000
REFUSE = 0x0005_0000 | errno.EACCES
MASKED_EQUAL = 7
INSTRUCTION_BYTES = 8
PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2

CALLS = """
    access faccessat faccessat2 fstat getcwd getdents64 lseek lstat newfstatat readlink readlinkat
    stat statx chdir close read write brk madvise mmap mprotect mremap munmap exit exit_group futex
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack clock_getres clock_gettime gettimeofday
    getegid geteuid getgid getpid getppid getrandom gettid getuid sysinfo time uname
"""
WRITING = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
# A call, one of its arguments, a mask, and what the masked argument must be.
CONDITIONAL = [
    ("openat", 2, WRITING, os.O_RDONLY),
    ("fcntl", 1, 2**32 - 1, fcntl.F_GETFD),
    ("fcntl", 1, 2**32 - 1, fcntl.F_SETFD),
    ("fcntl", 1, 2**32 - 1, fcntl.F_GETFL),
]


class Condition(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint) for name in ("index", "test")] + [
        (name, ctypes.c_uint64) for name in ("mask", "value")
    ]


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def prepare():
    """Build the filter, and return the function that puts the calling process under it."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(REFUSE))
    allowed = [(name, None) for name in CALLS.split()]
    allowed += [(name, Condition(at, MASKED_EQUAL, *test)) for name, at, *test in CONDITIONAL]
    for name, condition in allowed:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        conditions = (1, ctypes.byref(condition)) if condition else (0, None)
        if number >= 0 and seccomp.seccomp_rule_add_array(rules, ALLOW, number, *conditions):
            raise OSError(f"libseccomp refused the rule for {name}")

    reader, writer = os.pipe()
    with open(reader, "rb") as compiled:
        seccomp.seccomp_export_bpf(rules, writer)
        os.close(writer)
        code = compiled.read()
    program = Program(len(code) // INSTRUCTION_BYTES, code)
    prctl = ctypes.CDLL(None).prctl

    def lock():
        if prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), ctypes.byref(program)):
            raise OSError("the filter could not be loaded")

    return lock
