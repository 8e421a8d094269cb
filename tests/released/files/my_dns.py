"""An environment from another package, written against release 0.1.0."""

from pagergym.core.environment import Environment, Family, Options
from pagergym.core.messages import Check
from pagergym.core.panels import Note
from pagergym.core.policy import Policy, call
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Verdict, World


class Flush(Args):
    """Flush the cache."""


class DnsOptions(Options):
    zone: str = "example"


class DnsWorld(World):
    flushed = False

    def start(self):
        pass

    def briefing(self, role):
        return Briefing("You run DNS.", "A record is stale.")

    def tools(self, role):
        return [Tool("flush", Flush, self.flush)]

    def flush(self, args):
        self.flushed = self.finished = True
        return Result("Flushed.")

    def grade(self, usage):
        parts = {"fix": 0.75 * self.flushed, "speed": 0.25 * self.flushed}
        return Verdict(parts, self.flushed, [Check(name="fresh", passed=self.flushed)])

    def panels(self):
        return [Note(title="Zone", text="example")]


def flush(world, first):
    yield call("flush")


class Dns(Environment):
    name = "dns"
    summary = "Mend a zone."
    options = DnsOptions

    def families(self):
        return {"stale": Family(name="stale", summary="A stale record.")}

    def open(self, task, setup):
        return DnsWorld()

    def policies(self, task):
        return [Policy("oracle", flush, "oracle")]


ENVIRONMENT = Dns()
