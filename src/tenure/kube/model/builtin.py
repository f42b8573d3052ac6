"""The built-in kinds that the runtime and most controllers need."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import force_setattr

from tenure.kube.errors import TenureError
from tenure.kube.model.base import FrozenDict
from tenure.kube.model.resource import Resource, resource


@resource("v1", namespaced=False)
class Namespace(Resource):
    """A Namespace, with its metadata only."""


@resource("v1")
class ConfigMap(Resource):
    """A ConfigMap. Its maps cannot be changed in place."""

    data: Mapping[str, str] | None = None
    binary_data: Mapping[str, bytes] | None = None
    immutable: bool | None = None

    def __post_init__(self) -> None:
        _freeze_data(self)


@resource("v1")
class Secret(Resource):
    """A Secret. Its values are bytes, already decoded from base64, and `repr` shows only the keys."""

    type: str | None = None
    data: Mapping[str, bytes] | None = None
    immutable: bool | None = None

    def __post_init__(self) -> None:
        _freeze_data(self)

    def text(self, key: str, default: str | None = None) -> str:
        """A value, without the byte order mark and final line break that an editor or `echo` adds."""
        value = (self.data or {}).get(key)
        if value is None:
            if default is None:
                raise TenureError(f"{self.ref} has no key {key}")
            return default
        try:
            return value.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise TenureError(f"key {key} of {self.ref} is not UTF-8 text") from None

    def __repr__(self) -> str:
        return f"<{self.ref} with keys {sorted(self.data or ())}>"

    def __rich_repr__(self) -> list[str]:
        return [str(self.ref)]


def _freeze_data(obj: ConfigMap | Secret) -> None:
    for name in ("data", "binary_data"):
        if (data := getattr(obj, name, None)) is not None:
            force_setattr(obj, name, FrozenDict(data))  # type: ignore[arg-type]
