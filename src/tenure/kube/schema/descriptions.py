"""The descriptions that an author wrote in a model's source."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import re
import sys
import tokenize
from collections.abc import Mapping, Sequence

_WRAPPED_LINE = re.compile(r"(?<=\S)\n(?![\s*-])")


def class_description(model: type) -> str:
    return _unwrap(model.__doc__ or "")


def field_descriptions(model: type) -> dict[str, str]:
    """The string below each field, inherited ones included. A class without source gives none."""
    return {name: text for owner in reversed(model.__mro__) for name, text in _declared_in(owner).items()}


@functools.cache
def _declared_in(owner: type) -> Mapping[str, str]:
    if not getattr(owner, "__struct_fields__", ()):
        return {}
    body = _classes_in(getattr(sys.modules.get(owner.__module__), "__file__", None)).get(
        owner.__qualname__, ()
    )
    found = {}
    for pair in itertools.pairwise(body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = _unwrap(text)
    return found


def _classes_in(file: str | None) -> Mapping[str, Sequence[ast.stmt]]:
    """Each class's body, by qualified name. `inspect.getsource` would parse the file again for each."""
    try:
        with tokenize.open(file or "") as source:
            return _classes_of(source.read())
    except (OSError, SyntaxError, ValueError):
        return {}


@functools.lru_cache(maxsize=4)
def _classes_of(source: str) -> Mapping[str, Sequence[ast.stmt]]:
    classes: dict[str, Sequence[ast.stmt]] = {}

    def visit(parent: ast.AST, prefix: str) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.ClassDef):
                classes.setdefault(prefix + node.name, node.body)
                visit(node, f"{prefix}{node.name}.")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                visit(node, f"{prefix}{node.name}.<locals>.")
            elif not isinstance(node, ast.expr):
                visit(node, prefix)

    visit(ast.parse(source), "")
    return classes


def _unwrap(docstring: str) -> str:
    # `kubectl explain` wraps lines itself.
    return _WRAPPED_LINE.sub(" ", inspect.cleandoc(docstring)).strip()
