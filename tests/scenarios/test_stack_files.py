"""Reading format 2, and naming its tasks. No host is started."""

import json
import os
import random
from pathlib import Path

import jsonschema
import pytest
import yaml

from pagergym.adapters.server.catalog import Catalog
from pagergym.cli.starters import schema_of, starter_of
from pagergym.core.errors import InputError
from pagergym.core.tasks import HELDOUT_VARIABLE
from pagergym.envs.incident.stack import family, hosts
from pagergym.envs.incident.stack.task import StackTask
from pagergym.envs.registry import resolve
from pagergym.runs.audit import plan
from pagergym.runs.draws import Curriculum
from pagergym.runs.selection import expand, select
from pagergym.runs.venue import Venue
from pagergym.train.tasks import refuse_unless_train
from pagergym.web.offers import OfferedTasks

EXAMPLES = Path(__file__).parents[2] / "examples/scenarios"
ALERTS = str(EXAMPLES / "alerts-ledger/scenario.yaml")
MORE = [{"name": "hidden", "private": True}, {"name": "deep", "tier": "hard"}]


def drawn(name):
    return StackTask.draw(resolve(name))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, r"line 1: format: Unknown value '3'"),
        ({"protects": []}, "Unknown key 'protects'. Did you mean 'protect'"),
        ({"setup": [{"bx": "true"}]}, r"line 12: setup\[0\]: Unknown host 'bx'. Did you mean"),
        ({"variant": {"fix": [{"bx": "true"}]}}, r"variants\[0\].fix\[0\]: Unknown host 'bx'"),
        ({"traffic": [{"get": "http://bx:80/"}]}, r"traffic\[0\].get: Unknown host 'bx'"),
        ({"vars": {"n": "1", "random": "2"}}, "is not 'random'"),
        ({"setup": [{"echo a": "b"}]}, "Put a command that holds `: ` in quotes"),
        ({"setup": [{"{{h}}": "true"}], "vars": {"n": "1", "h": ["box", "db"]}}, "host 'db'"),
        ({"setup": ["echo {{m}}"]}, r"line 12: setup\[0\]: Unknown var 'm'"),
        ({"setup": ["echo {{random}}"]}, "Unknown var 'random'"),
        ({"vars": {"n": {"from": 2, "to": 1}}}, "`from` is above `to`"),
        ({"hosts": {"box": {"packages": ["a; reboot"]}}}, "not a Debian package's name"),
        ({"hosts": {"box": None, "outside": None}}, "'outside' is taken"),
        ({"hosts": {"box": {"files": ".."}}}, "must be a folder inside"),
        ({"hosts": {"box": {"files": "/etc"}}}, "must be a folder inside"),
        ({"hosts": {"box": {"files": "absent"}}}, "box.files: there is no folder 'absent'"),
        ({"checks": [{"name": "x"}]}, "either `get` or `run`"),
        ({"protect": [{"name": "x", "path": "/srv"}]}, "needs a `host`"),
        ({"variant": {"private": True}}, "needs a variant that is not private"),
        ({"more_variants": [{}]}, "more than one variant 'gone'"),
    ],
)
def test_a_mistake_is_named(write, changes, message):
    with pytest.raises(InputError, match=f"(?s)mine.yaml.*{message}"):
        resolve(write(**changes))


def test_a_damaged_file_is_read_or_refused(write):
    path, rng = Path(write()), random.Random(0)
    lines = path.read_text().splitlines()
    refusals = []
    for _ in range(100):
        changed, place = list(lines), rng.randrange(len(lines))
        value = rng.choice(["", "[]", "{}", "~", "7", "[[1]]", "{a: b}", "'{{x}}'"])
        changed[place] = f"{lines[place].partition(':')[0]}: {value}"
        path.write_text("\n".join(changed))
        try:
            hosts.layouts(drawn(path))
        except InputError as error:
            refusals.append(str(error))
    assert 50 < len(refusals) < 100
    assert all("mine.yaml" in said and "cannot be read (" not in said for said in refusals)


def test_files_are_made_fit_for_the_host(write, tmp_path):
    (folder := tmp_path / "root/srv").mkdir(parents=True)
    (folder / "run").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\necho {{n}} {{ jinja }}\r\n")
    (folder / ".env").write_bytes(b"\x89PNG\r\n{{n}}")
    (folder / "link").symlink_to("run")
    task = drawn(write(hosts={"BOX": {"files": "root"}}))
    files = hosts.layouts(task)[0].files
    assert files["/srv/run"].content == f"#!/bin/sh\necho {task.values['n']} {{{{ jinja }}}}\n"
    assert files["/srv/run"].mode == 0o755
    assert files["/srv/.env"].content == b"\x89PNG\r\n{{n}}"
    assert files["/srv/link"].link_to == "/srv/run"


def test_files_stay_within_their_folder_and_limits(write, tmp_path, monkeypatch):
    (folder := tmp_path / "root").mkdir()
    path, odd = write(hosts={"box": {"files": "root"}}), folder / "odd"
    monkeypatch.setattr(family, "MAX_FOLDER_BYTES", 10)
    (folder / "a").write_text("123456")
    for make, message in (
        (lambda: odd.symlink_to("../mine.yaml"), "odd is a link to something outside"),
        (lambda: os.mkfifo(odd), "is a pipe"),
        (lambda: odd.write_text("123456"), "holds more than 10 bytes"),
    ):
        make()
        with pytest.raises(InputError, match=message):
            resolve(path)
        odd.unlink()


def test_one_file_gives_tasks_in_every_tier_and_split(write, monkeypatch):
    path = write(more_variants=MORE)
    public = select(path)
    assert public[:2] == [f"{path}/easy/public/0", f"{path}/hard/public/0"]
    assert len(public) == 10
    assert len({drawn(name).values["n"] for name in public}) == 10
    assert select(f"{path}/HARD/train", limit=2)[1] == f"{path}/hard/train/1"
    with pytest.raises(InputError, match="needs a secret"):
        resolve(f"{path}/easy/heldout/0")
    monkeypatch.setenv(HELDOUT_VARIABLE, "secret")
    for split, seen in (("train", set()), ("public", set()), ("heldout", {"hidden"})):
        names = {drawn(name).variant.name for name in select(path, split=split)}
        assert names == {"gone", "deep", *seen}


def test_a_file_with_one_task_keeps_its_name_and_obeys_the_split(monkeypatch):
    monkeypatch.setenv(HELDOUT_VARIABLE, "secret")
    assert select(ALERTS) == [ALERTS]
    [name] = select(ALERTS, split="heldout")
    assert Venue().describe(name).split == "heldout"
    with pytest.raises(InputError, match="for measuring"):
        refuse_unless_train(name)


def test_the_fingerprint_follows_the_folder_and_the_secret(write, tmp_path, monkeypatch):
    (tmp_path / "root").mkdir()
    name = write(hosts={"box": {"files": "root"}}) + "/easy/heldout/0"
    seen = set()
    for text, secret in (("a", "1"), ("b", "1"), ("b", "2"), ("b", "2")):
        (tmp_path / "root/file").write_text(text)
        monkeypatch.setenv(HELDOUT_VARIABLE, secret)
        seen.add(Venue().describe(name).fingerprint)
    assert len(seen) == 3
    other = Venue().describe("code/retry-backoff/easy/heldout/0").versions()
    assert not other.keys() & Venue().describe(name).versions().keys()


def test_a_folder_selects_its_scenarios_and_not_their_data(write, tmp_path, caplog):
    assert [Path(each.source).parent.name for each in expand(str(EXAMPLES))] == [
        *("alerts-ledger", "haproxy", "migration", "pgbouncer")
    ]
    assert not caplog.text
    write(file="team/root/looks-like-one.yaml")
    good = write(file="team/good.yaml", hosts={"box": {"files": "root"}})
    write(file="team/bad.yaml", page=[])
    assert [each.source for each in expand(str(tmp_path))] == [good]
    assert "bad.yaml" in caplog.text


def test_training_and_the_audit_draw_from_a_file(write):
    path = write(more_variants=MORE)
    draws = Curriculum([path], window=1)
    draws.record(draws.draw(), 1.0)
    assert draws.draw().startswith(f"{path}/hard/train/")
    tasks = {case.task for case in plan([path], index=7, hardest=True).cases}
    assert tasks == {f"{path}/{end}" for end in ("easy/train/7", "hard/train/7", "easy/public/0")}


def test_a_server_offers_only_the_files_that_it_was_given(write, tmp_path):
    path, other = write(file="offered/a.yaml"), write(file="private/b.yaml")
    catalog = Catalog([str(tmp_path / "offered")])
    assert catalog.resolve(catalog.listing("public").at(1)).name == f"{path}/easy/public/1"
    assert catalog.select([], None, "train", 1) == [f"{path}/easy/train/0"]
    for name in (other, f"{other}/easy/train/0", str(tmp_path / "private")):
        with pytest.raises(InputError, match=r"started with|Unknown environment"):
            catalog.select([name], None, None, None)
    with pytest.raises(InputError, match="This server offers"):
        catalog.resolve("incident/disk-full/easy/train/0")


def test_the_console_offers_a_scenario_by_its_name(write):
    menu = OfferedTasks([path := write(), ALERTS])
    assert menu.task_named("incident/my-stack/easy/public/3") == f"{path}/easy/public/3"
    assert menu.task_named("alerts/ledger-alerts/custom/train/0") == ALERTS
    [alerts] = [env for env in menu.environments() if env["name"] == "alerts"]
    assert "custom" in alerts["tiers"]
    assert alerts["families"][0]["name"] == "ledger-alerts"
    with pytest.raises(InputError, match="not a task id"):
        menu.task_named(f"{path}/easy/train/0")


def test_the_schema_takes_the_examples_and_refuses_a_slip(cli):
    starters = [starter_of(env) / "scenario.yaml" for env in ("incident", "alerts")]
    for path in (*EXAMPLES.glob("*/scenario.yaml"), *starters):
        data = yaml.safe_load(path.read_text())
        schema = schema_of(data.get("env", "incident"))
        jsonschema.validate(data, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(data | {"colour": "red"}, schema)
    assert json.loads(cli("schema")[1]) == schema_of("incident")


def test_new_overwrites_nothing(cli, tmp_path):
    (tmp_path / "scenario.yaml").write_text("mine")
    assert cli("new", "incident", tmp_path)[0] == 2
    assert (tmp_path / "scenario.yaml").read_text() == "mine"
