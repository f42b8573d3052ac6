"""Stand-ins for values that exist only after a create.

A function can pass one on, into a status, a child or what it wants of another resource. As soon as it looks
at the value, the plan stops following that reconcile.
"""

from __future__ import annotations

from typing import Any, NoReturn

from tenure.kube.model.base import Model, replace
from tenure.planning.journal import TRACE

LATER = "(known after create)"


class Later:
    def __init__(self, source: str, reason: str = "AfterCreate") -> None:
        self._source, self._reason = source, reason
        if (trace := TRACE.get(None)) and trace.guessed != "AfterCreate":
            trace.guessed = reason

    def __getattr__(self, name: str) -> Later:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> Later:
        return self

    def __repr__(self) -> str:
        return LATER

    def _stop(self, *_: object, **__: object) -> NoReturn:
        raise TRACE.get().stop(
            self._reason, f"the next step needs a value that is known only after {self._source}"
        )

    __bool__ = __call__ = __contains__ = __format__ = __hash__ = __iter__ = __len__ = __str__ = _stop
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __int__ = __index__ = __float__ = _stop


class Partly:
    """A built-in object that was not really created. The server may fill in any field that is unset."""

    def __init__(self, model: Model, later: Later) -> None:
        self._model, self._later = model, later

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._model, name)
        if value is None or name in ("uid", "resource_version"):
            return self._later
        return Partly(value, self._later) if isinstance(value, Model) else value


def spelt_out(value: Any) -> Any:
    """The value with `LATER` in place of each stand-in. Without any, it is the same object."""
    if isinstance(value, Later | Partly):
        return LATER
    if isinstance(value, Model):
        old = {name: getattr(value, name) for name in value.__struct_fields__}
        return value if (new := spelt_out(old)) is old else replace(value, **new)
    if isinstance(value, dict):
        items = {key: spelt_out(inner) for key, inner in value.items()}
        return value if all(items[key] is inner for key, inner in value.items()) else items
    if isinstance(value, tuple | list):
        parts = [spelt_out(item) for item in value]
        return value if all(a is b for a, b in zip(parts, value, strict=True)) else tuple(parts)
    return value
