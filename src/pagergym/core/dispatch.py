"""Check each action against the role's tools and the budget, and run it under the guards."""

from __future__ import annotations

import logging
import threading
from dataclasses import replace

from pagergym.core.errors import InfrastructureError, ToolError, unknown
from pagergym.core.guards import LoopDetector, TimeLimit
from pagergym.core.messages import Action
from pagergym.core.tools import Args, Result, Tool, parse_args
from pagergym.core.world import World

_log = logging.getLogger(__name__)


class Dispatcher:
    """Runs one episode's calls, and counts what they cost."""

    def __init__(self, world: World) -> None:
        self.spent = 0
        self.invalid_calls = 0
        self.loops = {role: LoopDetector() for role in world.roles}
        self._world = world
        self._closing = False
        self._running: tuple[TimeLimit, threading.Event | None] | None = None

    def dispatch(self, role: str, action: Action, cancelled: threading.Event | None) -> Result:
        """Run one role's action. A call that is refused gives a result too."""
        world = self._world
        try:
            tool, args = self._resolve(role, action)
        except ToolError as error:
            self.spent += 1
            return self._reject(role, action, str(error))
        price = tool.price(args)
        if world.budget is not None and price > world.budget - self.spent:
            left = world.budget - self.spent
            return self._reject(role, action, f"Refused: this costs {price}, and {left} is left.")
        self.spent += price
        return self._watch_loops(role, action, self._run(tool, args, cancelled), waits=tool.waits)

    def interrupt(self) -> None:
        """Stop the call that is running, if there is one."""
        if running := self._running:
            running[0].trip()

    def close(self) -> None:
        """Stop the call that is running, and every later one."""
        self._closing = True
        self.interrupt()

    def cancel(self, cancelled: threading.Event) -> None:
        """Stop the calls that were given this event, begun or not, and no later ones."""
        cancelled.set()
        if (running := self._running) and running[1] is cancelled:
            running[0].trip()

    def _resolve(self, role: str, action: Action) -> tuple[Tool, Args]:
        if action.malformed is not None:
            raise ToolError(f"That was not a valid action: {action.malformed}")
        if action.role not in (None, role):
            raise ToolError(f"You play {role!r}, and cannot act as {str(action.role)[:80]!r}.")
        tools = self._world.tools(role)
        tool = next((tool for tool in tools if tool.name == action.tool), None)
        if tool is None:
            raise ToolError(unknown("tool", action.tool, (tool.name for tool in tools)))
        return tool, parse_args(tool.name, tool.args, action.args)

    def _reject(self, role: str, action: Action, reason: str) -> Result:
        self.invalid_calls += 1
        result = Result(self._world.rejected(role, action, reason), ok=False)
        return self._watch_loops(role, action, result, waits=False)

    def _run(self, tool: Tool, args: Args, cancelled: threading.Event | None) -> Result:
        limit = TimeLimit(self._world.step_timeout, self._world.interrupt)
        self._running = limit, cancelled
        if self._closing or (cancelled and cancelled.is_set()):
            limit.trip()
        try:
            result = limit.run(lambda: tool.run(args))
        except ToolError as error:
            self.invalid_calls += 1
            result = Result(str(error), ok=False)
        except InfrastructureError:
            if not limit.tripped:
                raise
            result = None
        except Exception:
            # The episode stays scored, or a call that crashes a tool would be a way out of it.
            _log.exception("The tool %s crashed", tool.name)
            result = Result(f"{tool.name} failed on that input.", ok=False, data={"crashed": True})
        finally:
            self._running = None
        if result is None or limit.tripped:
            seconds = self._world.step_timeout
            return Result(f"{tool.name} was interrupted. A step may take {seconds:g} s.", ok=False)
        return result

    def _watch_loops(self, role: str, action: Action, result: Result, *, waits: bool) -> Result:
        if not self.loops[role].record(action, result, exempt=waits or result.transient):
            return result
        warning = "[The same call gave the same result again. Repeating it costs reward.]"
        return replace(result, text=f"{result.text}\n{warning}")
