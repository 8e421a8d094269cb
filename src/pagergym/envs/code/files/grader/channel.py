"""The pipe to the grader, and modules whose functions the judge answers."""

import ast
import builtins
import json
import os
import sys
import types

# Whatever a submission prints or reads goes nowhere, and cannot garble the conversation.
_INBOX = os.fdopen(os.dup(0), "rb")
_OUTBOX = os.dup(1)
_NOWHERE = os.open(os.devnull, os.O_RDWR)
os.dup2(_NOWHERE, 0)
os.dup2(_NOWHERE, 1)


def silence_errors():
    os.dup2(_NOWHERE, 2)


def send(**message):
    unsent = json.dumps(message, allow_nan=False).encode() + b"\n"
    while unsent:
        unsent = unsent[os.write(_OUTBOX, unsent) :]


def receive():
    """The grader writes Python literals, so that tuples arrive as tuples."""
    return ast.literal_eval(_INBOX.readline().decode())


def install_remote(name):
    """Make `import name` give a module that holds no code and lists no names."""
    module = sys.modules[name] = types.ModuleType(name)

    def rebuild(value):
        if isinstance(value, list):
            return [rebuild(item) for item in value]
        if isinstance(value, dict) and "__record__" in value:
            kind = getattr(module, value.pop("__record__"))
            return kind(**{field: rebuild(item) for field, item in value.items()})
        return value

    def function(attribute):
        def call(*args, **kwargs):
            send(invoke=attribute, module=name, args=args, kwargs=kwargs)
            answer = receive()
            if "raised" not in answer:
                return rebuild(answer["value"])
            error = getattr(builtins, answer["raised"], None) or getattr(module, answer["raised"])
            raise error(answer["message"])

        call.__name__ = attribute
        return call

    def look_up(attribute):
        kind = None
        if not attribute.startswith("_"):
            send(describe=attribute, module=name)
            kind = receive()
        if kind is None:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        if kind == "function":
            found = function(attribute)
        else:
            base = Exception if kind == "error" else types.SimpleNamespace
            found = type(attribute, (base,), {"__module__": name})
        setattr(module, attribute, found)
        return found

    module.__getattr__ = look_up
