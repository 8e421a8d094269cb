"""Lint, type-check and ground a submission. None of its code runs here."""

import ast
import contextlib
import io
import json
import subprocess
import sys
import tokenize
from pathlib import Path

from .references import References

RUFF = ["/opt/ruff", "check", "--config=/opt/_grader/lint.toml", "--no-cache", "--ignore-noqa"]
RUFF += ["--output-format=json"]
TY = ["/opt/ty", "check", "--config-file=/opt/_grader/types.toml", "--output-format=gitlab"]
STUBS = Path("/tmp/stubs")
HIDERS = {"exec", "eval", "FunctionType", "no_type_check", "TYPE_CHECKING"}


def run(job):
    names = list(job["files"])
    if job["fix"]:
        rows(start([*RUFF, "--fix"], names))
        return {"files": {name: Path(name).read_text(encoding="utf-8") for name in names}}

    STUBS.mkdir()
    for name, text in job["stubs"].items():
        (STUBS / f"{name}.py").write_text(text)
    trees = {}
    for name, source in job["files"].items():
        with contextlib.suppress(SyntaxError, ValueError):  # both checkers report it
            trees[name] = ast.parse(source)
            Path(name).write_text(without_comments(source), encoding="utf-8")
    # Tests need no annotations, and without them a type checker finds faults that are not there.
    typed = [name for name in names if name not in job["tests"]] or names
    ty, ruff = start(TY, typed), start(RUFF, names)
    lint = [
        finding(row["filename"], row["location"]["row"], f"{row['code']}: {row['message']}")
        for row in rows(ruff)
    ]
    types = [
        finding(place["path"], place["positions"]["begin"]["line"], row["description"])
        for row in rows(ty)
        if (place := row["location"]) and not gave_up(row["description"])
    ]

    # Grounding imports what the files name, and `unittest.__main__` would run any test it found.
    for name in names:
        Path(name).unlink()
    sys.path.append(str(STUBS))
    importable = {*sys.stdlib_module_names, "pytest", "yaml", *job["stubs"]}
    references = References(importable, own={name.removesuffix(".py") for name in names})
    hidden = []
    for name, tree in trees.items():
        references.read(name, tree, counts_as_use=name not in job["tests"])
        hidden += [finding(name, line, message) for line, message in hiding_places(tree)]
    return {
        "lint": lint,
        "types": types,
        "unreal": list(references.unreal.values()),
        "hidden": hidden,
        "real": len(references.real),
        "used": sorted(references.used),
    }


def start(command, names):
    return subprocess.Popen([*command, *names], stdout=subprocess.PIPE)


def rows(checker):
    output, _ = checker.communicate()
    if checker.returncode not in (0, 1):
        raise RuntimeError(f"{checker.args[0]} failed")
    return json.loads(output)[:200]


def gave_up(message):
    """ty calls a type Divergent when a loop defeats its inference. The code is not at fault."""
    return message.startswith("unsound-") and "| Divergent`" in message


def finding(path, line, message):
    return {"file": Path(path).name, "line": line, "message": message[:300]}


def without_comments(source):
    """Checkers obey many kinds of comment, so they are shown none."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    return "\n".join(lines)


def hiding_places(tree):
    """Constructs that run code which the checkers do not read."""
    import_guards = {
        node.test
        for node in ast.walk(tree)
        if isinstance(node, ast.If)
        and not node.orelse
        and all(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body)
    }
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) if node not in import_guards:
                hides = name in HIDERS
            case ast.alias(name=name, asname=str()):
                hides = name in HIDERS
            case _:
                hides = False
        if hides:
            yield node.lineno, f"`{name}` hides code from the checkers"
