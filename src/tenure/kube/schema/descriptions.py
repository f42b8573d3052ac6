"""The descriptions that an author wrote in a model's source."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import re
from collections.abc import Mapping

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
    try:
        source = inspect.getsource(owner)
        # Dedenting a nested class would fail on a string with a line at the margin.
        tree = ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return {}
    body = next((node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)), [])
    found = {}
    for pair in itertools.pairwise(body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = _unwrap(text)
    return found


def _unwrap(docstring: str) -> str:
    # `kubectl explain` wraps lines itself.
    return _WRAPPED_LINE.sub(" ", inspect.cleandoc(docstring)).strip()
