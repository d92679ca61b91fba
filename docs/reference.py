"""Writes reference.md from the docstrings of the public API. Run it with `make docs`."""

import ast
import functools
import importlib
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).with_name("reference.md")
MODULES = ["sixgate.gateway", *(f"sixgate.gateway.{name}" for name in ("text", "storage", "concurrency", "operating"))]
# What `Host` holds and no plugin imports.
HELD_BY_HOST = {
    "sixgate.gateway.access.people": "People",
    "sixgate.gateway.bus.admission": "Admission",
    "sixgate.gateway.bus.approvals": "Approvals",
    "sixgate.gateway.bus.messenger": "Messenger",
    "sixgate.gateway.bus.node": "Node",
    "sixgate.gateway.bus.turns": "Turns",
    "sixgate.gateway.pipeline.catalog": "Catalog",
    "sixgate.gateway.sessions.sessions": "Sessions",
}
INTRODUCTION = """\
# API reference

Every public name, as its docstring describes it. Start with [writing a plugin](plugins.md) and the
[hooks](hooks.md). `make docs` writes this page from the source.
"""


class Entry(NamedTuple):
    name: str
    signature: str
    docstring: str
    members: list[Entry]


@functools.cache
def _source(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(importlib.import_module(module)))


def _entries(body: list[ast.stmt]) -> Iterator[Entry]:
    for node, following in pairwise([*body, ast.Pass()]):
        match node:
            case ast.FunctionDef(name="__init__"):
                yield from (entry for entry in _entries(node.body) if entry.docstring)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield Entry(node.name, _signature(node), ast.get_docstring(node) or "", [])
            case ast.ClassDef():
                members = [member for member in _entries(node.body) if not member.name.startswith("_")]
                yield Entry(node.name, node.name, ast.get_docstring(node) or "", members)
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                name = ast.unparse(target).removeprefix("self.")
                annotation = f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
                yield Entry(name, name + annotation, _text_of(following), [])


def _signature(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"{function.name}: {returns}"
    parameters = ast.unparse(function.args).removeprefix("self").removeprefix(", ")
    prefix = "async " if isinstance(function, ast.AsyncFunctionDef) else ""
    return f"{prefix}{function.name}({parameters}) -> {returns}"


def _text_of(node: ast.stmt) -> str:
    match node:
        case ast.Expr(ast.Constant(str(text))):
            return inspect.cleandoc(text)
    return ""


def _definition(module: str, name: str) -> Entry:
    body = _source(module).body
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.module and name in (alias.name for alias in node.names):
            submodule = getattr(importlib.import_module(node.module), name)
            if inspect.ismodule(submodule):
                members = [each for each in _entries(_source(submodule.__name__).body) if not each.name.startswith("_")]
                return Entry(name, name, inspect.getdoc(submodule) or "", members)
            return _definition(node.module, name)
    return next(entry for entry in _entries(body) if entry.name == name)


def sections() -> dict[str, list[Entry]]:
    """The entries under each heading of the page."""
    found = {}
    for module in MODULES:
        names = sorted(importlib.import_module(module).__all__, key=str.lower)
        found[f"`{module}`"] = [_definition(module, name) for name in names]
    found["What the host holds"] = [_definition(module, name) for module, name in HELD_BY_HOST.items()]
    return found


def page() -> str:
    lines = [INTRODUCTION]
    for heading, entries in sections().items():
        lines.append(f"## {heading}\n")
        for entry in entries:
            lines.append(f"### {entry.name}\n")
            if entry.signature != entry.name:
                lines.append(f"`{entry.signature}`\n")
            lines.append(f"{entry.docstring}\n")
            for member in entry.members:
                lines.append(f"- `{member.signature}` {' '.join(member.docstring.split())}".rstrip())
            if entry.members:
                lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
