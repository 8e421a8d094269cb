"""A faster start for Node.js, which is otherwise nearly half of a boot."""

from __future__ import annotations

import time

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems.components import render
from pagergym.systems.templates import Files

_FOLDER = "/usr/lib/node-fast-start"
_PRELOAD, _CACHE = f"{_FOLDER}/index.js", f"{_FOLDER}/cache"
_INSTALLED = time.time() - 250 * 86_400

_compiled: dict[tuple[str, ...], bytes] = {}


def files(*packages: str) -> Files:
    """A script that every service's Node.js loads first, and the cache of `packages` if known."""
    texts: dict[str, str | bytes] = {
        _PRELOAD: render("fast-start.js", cache=_CACHE),
        "/etc/systemd/system.conf.d/node.conf": render("node.conf", preload=_PRELOAD),
        _CACHE: _compiled.get(packages, b""),
    }
    return {path: File(text, mtime=_INSTALLED) for path, text in texts.items()}


def compile_once(host: Host, *packages: str) -> None:
    """Fill the cache on this process's first host, before any agent has had it."""
    if packages not in _compiled:
        command = f"node {_PRELOAD} {' '.join(packages)} > {_CACHE}.new"
        if not host.run(f"{command} && mv {_CACHE}.new {_CACHE}", seconds=60).ok:
            return  # it starts the slow way
        _compiled[packages] = host.disk.read(_CACHE) or b""
    elif (entry := host.disk.stat(_CACHE)) and entry.size:
        return
    host.disk.put({_CACHE: files(*packages)[_CACHE]})
