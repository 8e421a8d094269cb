"""Build the image in a user namespace: run mmdebstrap, then shift every owner up by one.

Usage: builder.py ROOTFS MMDEBSTRAP-COMMAND...
"""

import os
import stat
import subprocess
import sys
import threading


def exit_with_owner() -> None:
    os.read(0, 1)
    os._exit(1)


def shift_owners(root: str) -> None:
    seen = set()
    paths = [root]
    for folder, folders, files in os.walk(root):
        paths += [os.path.join(folder, name) for name in folders + files]
    for path in paths:
        status = os.lstat(path)
        if status.st_ino in seen:  # a hard link
            continue
        seen.add(status.st_ino)
        os.lchown(path, status.st_uid + 1, status.st_gid + 1)
        if status.st_mode & (stat.S_ISUID | stat.S_ISGID):  # chown clears these bits
            os.chmod(path, stat.S_IMODE(status.st_mode))


if __name__ == "__main__":
    threading.Thread(target=exit_with_owner, daemon=True).start()
    os.umask(0o022)
    if subprocess.call(sys.argv[2:], stdin=subprocess.DEVNULL):
        sys.exit(1)
    shift_owners(sys.argv[1])
    subprocess.check_call(["sync", "--file-system", sys.argv[1]])
