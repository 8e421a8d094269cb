"""Build a layer: run a script on a throw-away overlay of the image, and keep what it changed.

Usage: builder.py IMAGE LAYER SCRIPT PACKAGE...

The scripts run as a host's root would: under ids that own nothing on this machine. Only the
download has a network.
"""

import os
import shutil
import socket
import subprocess
import sys
import threading

HERE = os.path.dirname(__file__)
sys.path.append(os.path.dirname(HERE))
import kernel  # noqa: E402
from kernel import MS_BIND, SHIFT, mount  # noqa: E402

SCRATCH = "/sys"  # the one folder that every machine has, and that nothing of ours lies in
ROOT, UPPER = f"{SCRATCH}/root", f"{SCRATCH}/upper"


def exit_with_owner() -> None:
    os.read(0, 1)
    os._exit(1)


def lay_out(image: str) -> None:
    mount("tmpfs", SCRATCH, "tmpfs", 0, "mode=755")
    for name in ("image", "upper", "work", "root"):
        os.mkdir(f"{SCRATCH}/{name}")
    os.chown(UPPER, SHIFT, SHIFT)
    mount(image, f"{SCRATCH}/image", flags=MS_BIND)
    folders = f"lowerdir={SCRATCH}/image,upperdir={UPPER},workdir={SCRATCH}/work"
    mount("overlay", ROOT, "overlay", 0, f"{folders},userxattr")
    mount("proc", f"{ROOT}/proc", "proc", kernel.MS_NOSUID | kernel.MS_NODEV | kernel.MS_NOEXEC)
    for folder in ("dev", "run", "tmp", "var/cache/apt", "var/lib/apt/lists"):
        mount("tmpfs", f"{ROOT}/{folder}", "tmpfs", 0, f"mode=755,uid={SHIFT},gid={SHIFT}")
    os.chmod(f"{ROOT}/tmp", 0o1777)
    for name in ("null", "zero", "random", "urandom"):
        kernel.write(f"{ROOT}/dev/{name}", b"")
        mount(f"/dev/{name}", f"{ROOT}/dev/{name}", flags=MS_BIND)
    os.symlink("/proc/self/fd", f"{ROOT}/dev/fd")
    shutil.copytree(HERE, f"{ROOT}/run/layer", copy_function=shutil.copyfile)
    os.chmod(f"{ROOT}/run/layer", 0o755)
    if os.path.exists("/etc/resolv.conf"):
        mount("/etc/resolv.conf", f"{ROOT}/etc/resolv.conf", flags=MS_BIND)


def run_inside(script: str, packages: list[str], namespaces: int) -> None:
    ours, theirs = socket.socketpair()

    def enter() -> None:
        kernel.unshare(kernel.CLONE_NEWUSER | kernel.CLONE_NEWUTS | namespaces)
        theirs.send(b".")
        theirs.recv(1)
        socket.sethostname("localhost")
        os.chroot(ROOT)
        os.chdir("/")
        os.setgroups([])
        os.setgid(0)
        os.setuid(0)
        os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
        os.execv("/bin/sh", ["sh", "-eu", f"/run/layer/{script}", *packages])

    with theirs:
        pid = kernel.fork(enter)
    ours.recv(1)
    for kind in ("uid", "gid"):
        kernel.write(f"/proc/{pid}/{kind}_map", f"0 {SHIFT} 65536".encode())
    ours.send(b".")
    if status := os.waitpid(pid, 0)[1]:
        sys.exit(os.waitstatus_to_exitcode(status))


def keep(layer: str) -> None:
    """Plain files only, since not every file system can hold an overlay's marks of deletion."""
    subprocess.check_call(["find", UPPER, "-type", "c", "-delete"])
    subprocess.check_call(["cp", "-dR", "--preserve=mode,ownership,timestamps", UPPER, layer])
    subprocess.check_call(["sync", "--file-system", layer])


if __name__ == "__main__":
    threading.Thread(target=exit_with_owner, daemon=True).start()
    os.umask(0o022)
    image, layer, script, *packages = sys.argv[1:]
    lay_out(image)
    run_inside("download.sh", packages, 0)
    run_inside(script, packages, kernel.CLONE_NEWNET)
    if os.path.isdir(f"{ROOT}/run/only"):  # the script made something, and its tools are not wanted
        UPPER = f"{ROOT}/run/only"
    keep(layer)
