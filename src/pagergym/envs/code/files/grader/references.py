"""Find what a module takes from its imports, and whether it exists, without running it."""

import ast
import builtins
import importlib
import inspect
from difflib import get_close_matches

CONTAINERS = (str, list, dict, set)


class References:
    def __init__(self, importable, own):
        self.importable = importable
        self.own = own
        self.real = set()
        self.unreal = {}
        self.used = set()
        """What the code calls or reads, builtins included, as the knowledge base names it."""

    def read(self, file, tree, *, counts_as_use):
        nodes = list(ast.walk(tree))
        aliases = self._imports(file, nodes)
        rebound = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
        rebound |= {n.arg for n in nodes if isinstance(n, ast.arg)}
        aliases = {name: path for name, path in aliases.items() if name not in rebound}
        used = set()
        for node in nodes:
            if (path := dotted(node, aliases)) and isinstance(node.ctx, ast.Load):
                if self._resolve(file, node, path):
                    used.add(".".join(path))
            elif isinstance(node, ast.Call) and (path := dotted(node.func, aliases)):
                self._keywords(file, node, path)
            elif isinstance(node, ast.Call):
                used |= builtin_names(node.func)
        if counts_as_use:
            self.used |= used

    def _imports(self, file, nodes):
        aliases = {}
        for node in nodes:
            if not isinstance(node, ast.Import | ast.ImportFrom) or getattr(node, "level", 0):
                continue
            for alias in node.names:
                if isinstance(node, ast.ImportFrom):
                    path = [*node.module.split("."), *([alias.name] if alias.name != "*" else [])]
                    name, bound = alias.asname or alias.name, path
                else:
                    path = alias.name.split(".")
                    name, bound = (alias.asname, path) if alias.asname else (path[0], path[:1])
                if path[0] not in self.own:
                    aliases[name] = bound
                    self._resolve(file, alias, path)
        return aliases

    def _resolve(self, file, node, path):
        """The object at `path` in a list, or an empty list if there is none."""
        found = []
        for depth, name in enumerate(path, 1):
            so_far = ".".join(path[:depth])
            owner = found
            if owner and hasattr(owner[0], name):
                found = [getattr(owner[0], name)]
            elif not (found := self._module(so_far)):
                choices = dir(owner[0]) if owner else self.importable
                self._miss(file, node, so_far, name, choices)
                return []
            self.real.add(so_far)
        return found

    def _module(self, name):
        if name.partition(".")[0] not in self.importable:
            return []
        try:
            return [importlib.import_module(name)]
        except (Exception, SystemExit):
            return []

    def _keywords(self, file, call, path):
        try:
            parameters = inspect.signature(self._resolve(file, call, path)[0]).parameters.values()
        except (IndexError, TypeError, ValueError):
            return
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        for keyword in call.keywords:
            reference = f"{'.'.join(path)}({keyword.arg}=)"
            if keyword.arg in names:
                self.real.add(reference)
            elif keyword.arg:
                self._miss(file, keyword, reference, keyword.arg, names)

    def _miss(self, file, node, reference, name, choices):
        if reference not in self.unreal:
            nearest = get_close_matches(name[:80], sorted(choices), n=1, cutoff=0.8)
            self.unreal[reference] = {
                "file": file,
                "line": node.lineno,
                "message": f"`{reference[:200]}` does not exist",
                "name": name,
                "nearest": nearest[0] if nearest else None,
            }


def dotted(node, aliases):
    """The full path of `a.b.c`, if `a` is imported."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    if isinstance(node, ast.Name) and node.id in aliases:
        return [*aliases[node.id], *reversed(attributes)]
    return None


def builtin_names(callee):
    if isinstance(callee, ast.Name) and hasattr(builtins, callee.id):
        return {callee.id}
    if isinstance(callee, ast.Attribute):
        return {
            f"{kind.__name__}.{callee.attr}" for kind in CONTAINERS if hasattr(kind, callee.attr)
        }
    return set()
