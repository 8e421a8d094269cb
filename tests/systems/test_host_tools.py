"""The shell and file tools, on real hosts."""

import pytest

from pagergym.core.errors import ToolError
from pagergym.sandbox.host import HostSpec
from pagergym.systems import tools
from pagergym.systems.components import systemd
from pagergym.systems.deployment import Deployment, HostLayout


class Bare(Deployment):
    def layout(self):
        return [HostLayout(HostSpec(hostname="one"), systemd.files("one", 1))]


@pytest.fixture(scope="module")
def bare():
    with Bare().start() as deployment:
        yield deployment


@pytest.mark.parametrize("path", ["~/a b.txt", "~root/a b.txt", "a b.txt", "~//a b.txt"])
def test_a_path_is_taken_from_roots_home(bare, path):
    assert tools.write_for_agent(bare, path, path).ok
    assert bare.host.disk.text("/root/a b.txt") == path
    assert tools.read_for_agent(bare, path).text == path


def test_an_edit_keeps_other_bytes_and_the_mode(bare):
    bare.host.run(r"printf 'x = 1\r\n# caf\xe9\n' > /root/old.txt; chmod 600 /root/old.txt")
    assert tools.act(tools.EditFile(path="~/old.txt", old="x = 1", new="x = é"), bare).ok
    assert bare.host.disk.read("/root/old.txt") == b"x = \xc3\xa9\r\n# caf\xe9\n"
    assert bare.host.disk.stat("/root/old.txt").mode == 0o600


@pytest.mark.parametrize(("old", "why"), [("aa", "more often"), ("b", "not there")])
def test_an_ambiguous_edit_is_refused(old, why):
    with pytest.raises(ToolError, match=why):
        tools.replace_once(b"aaa", old, "", "file")


def test_with_several_hosts_each_call_names_one(bare):
    shell, *_ = tools.host_tools(lambda action: action(bare), several_hosts=True)
    assert set(shell.spec.parameters["required"]) == {"command", "host"}
    assert shell.run(shell.args(command="hostname", host="one")).text == "one"
    with pytest.raises(ToolError, match="two"):
        shell.run(shell.args(command="hostname", host="two"))
