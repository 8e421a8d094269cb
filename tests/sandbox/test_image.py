"""How the image is kept whole. A real build takes minutes, so these put a few files in its place.

Every other test of a sandbox runs on a real build.
"""

import multiprocessing
import shutil
import time

import pytest

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import build, image, layers


def small_build(rootfs, log):
    with log.open("a") as record:
        record.write("built\n")
    for name in image._VITAL_FILES:
        (rootfs / name).parent.mkdir(parents=True, exist_ok=True)
        (rootfs / name).write_text("whole")
        time.sleep(0.01)
    return {"bash": "5"}


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv(image.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(image, "_checked", set())
    monkeypatch.setattr(build, "build", small_build)
    return lambda: len((tmp_path / "build.log").read_text().split())


def test_an_interrupted_build_never_passes_for_an_image(builds, monkeypatch):
    def interrupted(rootfs, log):
        small_build(rootfs, log)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(build, "build", interrupted)
        with pytest.raises(KeyboardInterrupt):
            image.ensure()
    assert not image.is_built()
    image.ensure()
    assert layers.package_versions() == {"bash": "5"}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_processes_that_start_together_build_once(builds):
    racers = [multiprocessing.get_context("fork").Process(target=image.ensure) for _ in range(3)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert [racer.exitcode for racer in racers] == [0, 0, 0]
    assert builds() == 1


def test_a_damaged_image_is_named_and_built_again(builds, capsys):
    program = image.ensure() / "usr/bin/node"
    program.write_text("cut")
    image._checked.clear()
    image.ensure()
    assert "is damaged" in capsys.readouterr().err
    assert (builds(), program.read_text()) == (2, "whole")


def test_another_recipe_is_another_image(tmp_path, monkeypatch):
    recipe = shutil.copytree(build.RECIPE, tmp_path / "recipe")
    monkeypatch.setattr(build, "RECIPE", recipe)
    same = image._recipe_key.__wrapped__()
    (recipe / "packages.txt").write_text("bash\n")
    assert image._recipe_key.__wrapped__() != same


def test_a_cache_that_cannot_be_written_is_named(builds, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(image.CACHE_VARIABLE, str(tmp_path / "file" / "cache"))
    with pytest.raises(InfrastructureError, match="Set PAGERGYM_CACHE"):
        image.ensure()
