"""Print stdlib.json. Run it under Python 3.13, the version that grades submissions.

The output is committed, so that a task's knowledge base does not depend on the user's Python.
The docstrings are the Python Software Foundation's, under the PSF License.
"""

import builtins
import importlib
import inspect
import json
import re
import sys

MODULES = "bisect collections copy datetime fnmatch fractions functools heapq ipaddress itertools "
MODULES += "json math re shlex statistics textwrap urllib.parse"
BUILTINS = "abs all any divmod enumerate int isinstance len map max min range reversed round "
BUILTINS += "sorted sum zip"
CLASSES = "collections.Counter collections.deque datetime.date datetime.datetime datetime.timedelta"
MAX_CHARS = 600


def entry(module, name, thing):
    text = inspect.getdoc(thing) or ""
    if len(text) > MAX_CHARS:
        text = text[:MAX_CHARS].rpartition("\n")[0].rstrip() + "\n[...]"
    try:
        signature = re.sub(r"<[^<>]*(<[^<>]*>[^<>]*)?>", "...", str(inspect.signature(thing)))
    except (TypeError, ValueError):
        signature = ""
    return {"module": module, "name": name, "signature": signature, "text": text}


def callables(module, prefix, owner, names):
    for name in sorted(names):
        thing = getattr(owner, name)
        if not name.startswith("_") and callable(thing) and thing.__doc__:
            yield entry(module, prefix + name, thing)


def entries():
    yield from callables("builtins", "", builtins, BUILTINS.split())
    for kind in (str, list, dict, set):
        yield from callables("builtins", f"{kind.__name__}.", kind, vars(kind))
    for name in MODULES.split():
        module = importlib.import_module(name)
        yield from callables(name, f"{name}.", module, getattr(module, "__all__", dir(module)))
    for path in CLASSES.split():
        name, _, attribute = path.rpartition(".")
        kind = getattr(importlib.import_module(name), attribute)
        yield from callables(name, f"{path}.", kind, vars(kind))


modules = json.dumps(sorted(sys.stdlib_module_names))
rows = ",\n".join(json.dumps(row) for row in entries())
print(f'{{"modules": {modules},\n"entries": [\n{rows}\n]}}')
