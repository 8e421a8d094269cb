import pytest
import yaml

from pagergym.cli.main import main


@pytest.fixture
def cli(capsys):
    """Runs the program, and returns its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Writes a one-host scenario, whose fault is a missing file, with some keys replaced."""

    def write_scenario(variant=(), file="mine.yaml", **changes):
        data = {
            "format": 2,
            "name": "my-stack",
            "page": "It is down.",
            "settle_seconds": 1,
            "vars": {"n": {"from": 1, "to": 10**9}},
            "hosts": {"box": None},
            "setup": ["echo {{n}} > /srv/up"],
            "checks": [{"name": "it is up", "host": "box", "run": "grep {{n}} /srv/up"}],
            "variants": [
                {
                    "name": "gone",
                    "break": ["mv /srv/up /srv/down"],
                    "fix": [{"box": "mv /srv/down /srv/up"}],
                    "wrong_fixes": [{"name": "touch it", "run": ["touch /srv/up"]}],
                    **dict(variant),
                }
            ],
        }
        for more in changes.pop("more_variants", ()):
            data["variants"].append(data["variants"][0] | more)
        path = tmp_path / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(data | changes, sort_keys=False))
        return str(path)

    return write_scenario
