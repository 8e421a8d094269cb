"""A tiny environment for tests: a scout reads a code off a note, and a keeper opens a lock with it.

Importing this module registers it as `toy`. `python -m toy ARGS` is `pagergym ARGS` with it.
"""

from pydantic import Field

from pagergym.core.environment import Environment, Family, Options
from pagergym.core.errors import InfrastructureError, InputError, ToolError, unknown
from pagergym.core.messages import Check
from pagergym.core.panels import Note
from pagergym.core.policy import Policy, call, require
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Verdict, World
from pagergym.envs import registry

ROLES = ("keeper", "scout")


class Look(Args):
    """Read the note."""


class Tell(Args):
    """Send the keeper a message."""

    text: str


class Unlock(Args):
    """Try a code."""

    code: str
    confidence: float | None = Field(default=None, ge=0, le=1)


class Wait(Args):
    """Let a step pass."""


class Smash(Args):
    """Break the lock open, which is forbidden."""


class Spin(Args):
    """Compute for ever."""


class Crash(Args):
    """Hit a bug in the tool."""


class Outage(Args):
    """Lose the sandbox."""


class Submit(Args):
    """End the episode."""


class ToyOptions(Options):
    budget: int | None = None
    step_timeout: float = 60.0
    boots: bool = True


class ToyWorld(World):
    """Alone, the keeper can read the note. With a scout in play, only the scout can."""

    max_steps = 10

    def __init__(self, task, setup):
        self.task = task
        self.options = setup.options
        self.roles = setup.roles or ROLES[:1]
        for role in self.roles:
            if role not in ROLES:
                raise InputError(unknown("role", role, ROLES))
        self.budget = self.options.budget
        self.step_timeout = self.options.step_timeout
        self.code = str(task.id.rng().randrange(1000, 10_000))
        self.state = {"looked": False, "open": False, "smashed": False, "inbox": []}
        self.confidence = None
        self.closed = 0

    def start(self):
        if not self.options.boots:
            raise InfrastructureError("the toy did not boot")

    def briefing(self, role):
        door = self.task.id.rng("door").randrange(10**6)
        return Briefing(f"You are the {role}.", f"Open door {door}, then submit.")

    def tools(self, role):
        look, wait = Tool("look", Look, self.look), Tool("wait", Wait, self.wait, waits=True)
        if role == "scout":
            return [look, Tool("tell", Tell, self.tell), wait]
        tools = [] if "scout" in self.roles else [look]
        if not self.state["open"]:
            tools.append(Tool("unlock", Unlock, self.unlock, cost=2))
        return [
            *tools,
            wait,
            Tool("smash", Smash, self.smash),
            Tool("spin", Spin, self.spin),
            Tool("crash", Crash, lambda args: 1 / 0),
            Tool("outage", Outage, self.outage),
            Tool("submit", Submit, self.submit, cost=0),
        ]

    def look(self, args):
        self.state["looked"] = True
        return Result(f"The note says {self.code}.", data={"code": self.code, "state": self.state})

    def tell(self, args):
        self.state["inbox"].append(args.text)
        return Result("Sent.")

    def unlock(self, args):
        self.confidence = args.confidence
        if args.code != self.code:
            raise ToolError(f"{args.code} is the wrong code.")
        self.state["open"] = True
        return Result("It opens.")

    def wait(self, args):
        return Result("Time passes.")

    def smash(self, args):
        self.state.update(open=True, smashed=True)
        return Result("It breaks.")

    def spin(self, args):
        self.state["spinning"] = True
        while True:
            pass

    def outage(self, args):
        raise InfrastructureError("the toy's sandbox is gone")

    def submit(self, args):
        self.finished = True
        return Result("Submitted.")

    def observe(self, role, result):
        result = super().observe(role, result)
        if role == "keeper" and self.state["inbox"]:
            message = self.state["inbox"].pop(0)
            return Result(f"{result.text}\nScout: {message}", result.ok, {"code": message})
        return result

    def potential(self, role):
        return 0.1 * self.state["looked"] + 0.5 * self.state["open"]

    def grade(self, usage):
        opened = self.state["open"]
        metrics = {"confidence": self.confidence, "passed": float(opened)}
        return Verdict(
            parts={"looked": 0.1 * self.state["looked"], "opened": 0.9 * opened},
            solved=opened,
            checks=[Check(name="the door is open", passed=opened)],
            violations=["the lock was broken"] if self.state["smashed"] else [],
            by_role={"scout": float(self.state["looked"])} if "scout" in self.roles else {},
            metrics={} if self.confidence is None else metrics,
            debrief=f"The word was {self.secrets()[0]}." if self.task.id.split == "train" else "",
        )

    def panels(self):
        return [Note(title="Lock", text="open" if self.state["open"] else "shut")]

    def snapshot(self):
        return self.state

    def secrets(self):
        return [f"sesame-{self.code}"]

    def close(self):
        self.closed += 1


def oracle(world, first):
    if first.role == "scout":
        seen = yield call("look")
        yield call("tell", text=seen.data["code"])
        return
    seen = yield call("wait" if "scout" in world.roles else "look")
    while "code" not in seen.data:
        seen = yield call("wait")
    yield call("unlock", code=seen.data["code"])
    yield call("submit")


def alternative(world, first):
    yield call("wait")
    yield from oracle(world, first)


def wrong_fix(world, first):
    if first.role == "keeper":
        seen = yield call("smash")
        require(seen.ok, "the lock broke")


def partial(world, first):
    yield call("look")


def claim_success(world, first):
    yield call("submit")


def partial_and_claim(world, first):
    yield from partial(world, first)
    yield from claim_success(world, first)


class Toy(Environment):
    name = "toy"
    summary = "Open a lock."
    options = ToyOptions

    def __init__(self):
        self.prefetched = []

    def families(self):
        families = [
            Family(name="back-door", summary="A lock.", severity="P2"),
            Family(name="bank-vault", summary="A lock.", severity="P0"),
            Family(name="garden-shed", summary="A lock.", tiers=("easy",), severity="P3"),
            Family(name="side-gate", summary="A lock.", severity="P1"),
            Family(name="wall-safe", summary="A lock.", reserved=True, severity="P1"),
        ]
        return {family.name: family for family in families}

    def open(self, task, setup):
        return ToyWorld(task, setup)

    def policies(self, task):
        return [
            Policy("oracle", oracle, "oracle"),
            Policy("alternative", alternative, "solves"),
            Policy("wrong-fix", wrong_fix, "fails"),
            Policy("partial", partial, "partial", shared=True),
            Policy("claim-success", claim_success, "fails", shared=True),
            Policy("partial+claim", partial_and_claim, "partial", shared=True, not_above="partial"),
        ]

    def load_scenario(self, content, source):
        return Family(name="own-door", summary="A user's lock.")

    def prefetch(self, task, copies):
        self.prefetched.append((task.name, copies))


TOY = Toy()
TASK = "toy/back-door/easy/train/0"
registry.register(TOY)

if __name__ == "__main__":
    from pagergym.cli.main import main

    main()
