"""Runs inside a host and starts commands there, which is far cheaper than `runc exec`.

The host's root can tamper with it, so its owner treats every reply as untrusted.
Request: three lengths (command, input, output to keep), the command, the input.
Reply: exit code, bytes cut, length, the output. One byte sent in between cancels the command.
"""

import os
import select
import struct

REQUEST = struct.Struct("!cIII")
REPLY = struct.Struct("!iQI")
FLOOD = 64 * 2**20
SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25
ENVIRONMENT = {
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "LOGNAME": "root",
    "PAGER": "cat",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "USER": "root",
}

# Pipes that background jobs still write to. Closing them would kill those jobs.
leftovers: set[int] = set()


def receive(size: int) -> bytes:
    data = b""
    while len(data) < size:
        wait_for(0)
        if not (chunk := os.read(0, size - len(data))):
            os._exit(0)
        data += chunk
    return data


def wait_for(*wanted: int) -> list[int]:
    while True:
        ready = select.select([*wanted, *leftovers], [], [])[0]
        for pipe in leftovers.intersection(ready):
            if not os.read(pipe, 65536):
                leftovers.remove(pipe)
                os.close(pipe)
        if found := [descriptor for descriptor in wanted if descriptor in ready]:
            return found


def start(command: bytes, given: bytes, output: int) -> int:
    source = os.memfd_create("stdin") if given else os.open("/dev/null", os.O_RDONLY)
    try:
        if given:
            os.pwrite(source, given, 0)
        # Kept off the command line, so that `pkill -f` does not match its own shell.
        return os.posix_spawn(
            "/bin/bash",
            ["bash", "-c", 'eval "unset COMMAND; $COMMAND"'],
            {**ENVIRONMENT, "COMMAND": os.fsdecode(command)},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, source, 0),
                (os.POSIX_SPAWN_DUP2, output, 1),
                (os.POSIX_SPAWN_DUP2, output, 2),
            ],
            setsid=True,
            setsigdef=(SIGPIPE, SIGXFSZ),
        )
    finally:
        os.close(source)
        os.close(output)


def kill_session(leader: int) -> None:
    for victim in (-leader, *(int(name) for name in os.listdir("/proc") if name.isdigit())):
        try:
            if victim < 0 or os.getsid(victim) == leader:
                os.kill(victim, SIGKILL)
        except OSError:
            continue


def run(command: bytes, given: bytes, keep: int) -> tuple[int, int, bytes]:
    pipe, output = os.pipe()
    try:
        pid = start(command, given, output)
    except OSError as error:
        os.close(pipe)
        return 126, 0, f"cannot start a shell: {error.strerror}\n".encode()
    ended = os.pidfd_open(pid)
    kept, cut, watched, last_reads = bytearray(), 0, [0, pipe, ended], 16
    while True:
        ready = wait_for(*watched)
        if 0 in ready:
            receive(1)
            kill_session(pid)
        if pipe in ready:
            if not (chunk := os.read(pipe, 65536)):
                watched.remove(pipe)
                os.close(pipe)
            kept += chunk
            if len(kept) > keep:
                cut += len(kept) - keep
                del kept[keep // 2 : len(kept) - keep // 2]
            if cut > FLOOD:
                kill_session(pid)
        if ended in ready:
            last_reads -= 1
            if pipe not in ready or not last_reads:
                break
    if pipe in watched:
        leftovers.add(pipe)
    os.close(ended)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return (128 - code if code < 0 else code), cut, bytes(kept)


def main() -> None:
    with open("/proc/self/comm", "w") as name:
        name.write("console")
    if os.path.isdir("/root"):
        os.chdir("/root")
    os.write(0, b"!")
    while True:
        if (kind := receive(1)) != b"R":  # a cancellation that came after its command ended
            continue
        _, command_size, input_size, keep = REQUEST.unpack(kind + receive(REQUEST.size - 1))
        code, cut, output = run(receive(command_size), receive(input_size), keep)
        reply = REPLY.pack(code, cut, len(output)) + output
        while reply:
            reply = reply[os.write(0, reply) :]


main()
