"""Layers. Those about the cache put a few files in place of a real build."""

import multiprocessing
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.sandbox import build, image, layers, namespace, readiness
from pagergym.sandbox.host import Host, HostSpec, Volume

PACKAGES = ("haproxy", "pgbouncer", "dnsmasq-base", "bind9-dnsutils", "socat")


def test_a_host_has_its_packages_but_none_of_their_services_and_the_image_has_neither():
    with Host(HostSpec(packages=PACKAGES, volumes=(Volume("/var/lib", 8),))) as host:
        host.boot()
        assert host.wait_until_booted()
        assert host.run("socat -V && id haproxy && test -d /var/lib/haproxy/dev").ok
        assert host.run("test -d /var/lib/postgresql/17 && dpkg -s nginx socat").ok
        assert host.run("systemctl is-enabled haproxy pgbouncer").output.split() == ["disabled"] * 2
        assert host.run("stat -c %U /usr/sbin/haproxy").output == "root\n"
    assert "haproxy:" in layers.path("/etc/passwd", reversed(PACKAGES)).read_text()
    assert "haproxy:" not in layers.path("/etc/passwd").read_text()
    assert layers.path("/usr/bin/bash", PACKAGES) == image.ensure() / "usr/bin/bash"
    assert {"haproxy", "bash"} <= layers.package_versions().keys()
    listed = [finding.detail for finding in readiness.examine() if finding.name == "layer"]
    assert any(" ".join(sorted(PACKAGES)) in detail for detail in listed)
    owner = layers.path("/usr/sbin/haproxy", PACKAGES).stat().st_uid
    assert owner == namespace.first_subordinate_id("uid")


def test_a_package_that_debian_lacks_is_named_and_leaves_nothing():
    before = set(image.folder().glob("layers/*.draft"))
    with pytest.raises(InputError, match="no package called 'socat-misspelt'"):
        Host(HostSpec(packages=("socat", "socat-misspelt")))
    mine = layers._folder("install.sh", ("socat", "socat-misspelt"))
    assert not {mine, mine.with_suffix(".draft")} & (set(mine.parent.iterdir()) - before)


@pytest.mark.parametrize("packages", ["socat", ["Socat"], ["-y"], ["bash-"], ["a b"], [""], [None]])
def test_a_malformed_name_is_refused(packages):
    with pytest.raises(InputError, match="name"):
        layers.stack(packages)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab1+.-= /\n*~A", max_size=4), max_size=3))
def test_no_name_that_passes_could_be_an_option_a_path_or_a_pattern(names):
    try:
        passed = layers.package_names(names)
    except InputError:
        return
    assert passed == layers.package_names([*reversed(names), *names])
    assert all(n[0].isalnum() and n[-1] != "-" and not set(n) & set("= /\n*~A") for n in passed)


@pytest.fixture
def builds(tmp_path, monkeypatch):
    def small_build(base, rootfs, script, packages, log):
        with (tmp_path / "builds").open("a") as record:
            record.write("built\n")
        (rootfs / "usr/bin").mkdir(parents=True)
        time.sleep(0.05)
        (rootfs / "usr/bin/socat").write_text("whole")
        return {"socat": "1"}

    monkeypatch.setenv(image.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(image, "ensure", lambda: image.folder() / "rootfs")
    monkeypatch.setattr(build, "build_layer", small_build)
    return lambda: len((tmp_path / "builds").read_text().split())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_processes_that_start_together_build_a_layer_once(builds):
    start = multiprocessing.get_context("fork").Process
    racers = [start(target=layers.stack, args=[["socat"]]) for _ in range(3)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert ([racer.exitcode for racer in racers], builds()) == ([0, 0, 0], 1)


def test_an_interrupted_or_damaged_layer_is_built_again(builds, monkeypatch):
    whole_build = build.build_layer

    def interrupted(*arguments):
        whole_build(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(build, "build_layer", interrupted)
        with pytest.raises(KeyboardInterrupt):
            layers.stack(["socat"])
    assert (layers.built(), len(layers.unused())) == ({}, 1)
    layers.path("/usr/bin/socat", ["socat"]).write_text("cut")
    assert layers.path("/usr/bin/socat", ["socat"]).read_text() == "whole"
    assert (builds(), list(layers.built()), layers.unused()) == (3, ["socat"], [])


def test_doctor_builds_the_layers_that_it_is_told_of_and_names_one_that_fails(monkeypatch):
    def stack(packages=(), *, clock=False):
        if clock:
            raise InfrastructureError(f"no mirror for {packages[0]}")
        return [image.ensure()]

    monkeypatch.setattr(layers, "stack", stack)
    findings = readiness.examine(build=True, layered=[["socat"]])
    assert [finding.detail for finding in findings if not finding.ok] == ["no mirror for socat"]
    assert (readiness.can_run("host", findings), readiness.can_run("fleet", findings)) == (1, 0)
