"""The built-in kinds that the runtime and most controllers need."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import force_setattr

from tenure.kube.model import FrozenDict
from tenure.kube.resource import Resource, resource


@resource("v1", namespaced=False)
class Namespace(Resource):
    pass


@resource("v1")
class ConfigMap(Resource):
    data: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        _freeze_data(self)


@resource("v1")
class Secret(Resource):
    type: str | None = None
    data: Mapping[str, bytes] | None = None

    def __post_init__(self) -> None:
        _freeze_data(self)

    def __repr__(self) -> str:
        return f"<{self.ref} with keys {sorted(self.data or ())}>"

    def __rich_repr__(self) -> list[str]:
        return [str(self.ref)]


def _freeze_data(obj: ConfigMap | Secret) -> None:
    if obj.data is not None:
        force_setattr(obj, "data", FrozenDict(obj.data))  # type: ignore[arg-type]
