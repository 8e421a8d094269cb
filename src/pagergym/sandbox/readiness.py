"""Find out, by trying, whether this machine can run jails and hosts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pagergym.core.errors import InfrastructureError
from pagergym.core.threads import usable_cores
from pagergym.sandbox import delegation, image, jail, layers, namespace, remedies, seccomp
from pagergym.sandbox.cgroup import sweep
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import Host, HostSpec

_BOTH = ("jail", "host")
_WATCHERS_PER_HOST = 4


@dataclass(frozen=True)
class Finding:
    """One requirement, as this machine meets it or does not."""

    name: str
    ok: bool
    detail: str
    """What was found. If it is not `ok`, the cause and the way out."""
    needed_for: tuple[str, ...] = _BOTH


def examine(*, build: bool = False, layered: Sequence[Sequence[str]] = ()) -> list[Finding]:
    """With `build`, a missing image is built, so that a jail and a host can be tried too.

    So are the layers for the sets of packages in `layered`, and with them the fleet's clock.
    """
    if sys.platform != "linux":
        return [Finding("Linux", False, remedies.NOT_LINUX)]
    findings = [_attempt(*requirement) for requirement in _requirements()]
    if can_run("jail", findings) or can_run("host", findings):
        findings.append(_attempt("image", partial(_image, build), _BOTH))
        for packages in layered if build and image.is_built() else ():
            built = _attempt("layer", partial(_layer, packages), ("fleet",))
            findings += [] if built.ok else [built]  # the others are listed next
        findings += [
            Finding("layer", True, f"{holds}: {at}") for holds, at in layers.built().items()
        ]
    for kind, trial in (("jail", _try_a_jail), ("host", _try_a_host)):
        if can_run(kind, findings) and image.is_built():
            findings.append(_attempt(f"a {kind}", trial, (kind,)))
    if can_run("host", findings) and image.is_built():
        findings.append(_attempt("a fleet", _try_a_fleet, ("fleet",)))
    return findings


def can_run(needs: str | None, findings: list[Finding]) -> bool:
    """Whether nothing is missing for a `jail`, a `host` or a `fleet`."""
    kinds = {needs, "host"} if needs == "fleet" else {needs}
    return all(finding.ok for finding in findings if kinds.intersection(finding.needed_for))


def _requirements() -> Iterator[tuple[str, Callable[[], str], tuple[str, ...]]]:
    for name, needed_for in (("bwrap", ("jail",)), ("runc", ("host",))):
        yield name, partial(namespace.program, name), needed_for
    yield "libseccomp", _seccomp, ("jail",)
    # A jail needs one id only, but building the image needs them all.
    building = ("host",) if image.is_built() else _BOTH
    if building == _BOTH:
        yield "mmdebstrap", partial(namespace.program, "mmdebstrap"), _BOTH
    yield "user namespaces", _namespaces, building
    yield "cgroups", _cgroups, ("host",)


def _attempt(name: str, probe: Callable[[], str], needed_for: tuple[str, ...]) -> Finding:
    try:
        return Finding(name, True, probe(), needed_for)
    except (InfrastructureError, OSError) as error:
        return Finding(name, False, str(error), needed_for)


def _seccomp() -> str:
    seccomp.jail_program()
    return "the filter compiles"


def _namespaces() -> str:
    namespace.check()
    return f"{namespace.ID_COUNT} ids from {namespace.first_subordinate_id('uid')}"


def _cgroups() -> str:
    in_force = delegation.parents().controllers
    lacking = "" if "cpu" in in_force else "; no cpu limit, so one host can slow the others"
    swept = f"; removed {left} left by a killed run" if (left := sweep()) else ""
    return f"limits in force: {', '.join(in_force)}{lacking}{swept}"


def _image(build: bool) -> str:
    if build:
        image.ensure()
    state = "" if image.is_built() else ": to be built on first use, or by `doctor --build`"
    others = len(image.other_images() + layers.unused())
    return f"{image.folder()}{state}" + (f"; `doctor --prune` removes {others} more" * bool(others))


def _layer(packages: Sequence[str]) -> str:
    layers.stack(packages, clock=True)
    return "built"


def _try_a_jail() -> str:
    outcome = jail.run(["promtool", "--version"])
    if outcome.exit_code:
        raise InfrastructureError(f"It failed: {outcome.text}. Try `pagergym doctor --rebuild`.")
    return "started"


def _try_a_fleet() -> str:
    try:
        with Fleet([HostSpec()]) as fleet:
            fleet.cut("host", fleet.OUTSIDE)
            fleet.limit_rate("host", 1000)
            fleet.hosts["host"].boot()
    except InfrastructureError as error:
        raise InfrastructureError(f"{error} {remedies.NETWORK_MODULES}") from error
    return "booted, on a bridge that can cut and slow its links"


def _try_a_host() -> str:
    with Host(HostSpec()) as host:
        host.boot()
        if not (host.wait_until_booted() and host.run("true").ok):
            raise InfrastructureError("It did not boot. Try `pagergym doctor --rebuild`.")
    hosts = int(Path("/proc/sys/fs/inotify/max_user_instances").read_text()) // _WATCHERS_PER_HOST
    if hosts >= 8 * usable_cores():
        return "booted"
    remedy = remedies.sysctl("fs.inotify.max_user_instances=8192")
    return f"booted, with room for about {hosts} at once. {remedy}"
