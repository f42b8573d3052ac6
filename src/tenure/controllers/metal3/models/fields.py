"""Field types that both sections of a template use."""

from __future__ import annotations

from typing import Annotated, Literal, TypeVar

from tenure import Model, Schema

T = TypeVar("T")

MOST_ITEMS = 512
METAL3_IPAM = "ipam.metal3.io"

Text = Annotated[str, Schema(min_length=1, max_length=512)]
Count = Annotated[int, Schema(minimum=0, format="int32")]
Source = Literal["machine", "metal3machine", "baremetalhost"]


def keyed_by(key: str, most: int = MOST_ITEMS) -> Schema:
    return Schema(min_items=1, max_items=most, list_type="map", list_map_keys=(key,))


ByKey = Annotated[tuple[T, ...], keyed_by("key")]
ById = Annotated[tuple[T, ...], keyed_by("id")]


class PoolRef(Model):
    """A pool in the same namespace; by default a Metal3 IPPool."""

    name: Text
    """The name of the pool."""
    api_group: Text = METAL3_IPAM
    """The API group of the pool."""
    kind: Text = "IPPool"
    """The kind of the pool."""

    @property
    def is_metal3(self) -> bool:
        return (self.api_group, self.kind) == (METAL3_IPAM, "IPPool")


class Annotation(Model):
    """An annotation on the Machine, the Metal3Machine or the host."""

    object: Source
    """Which of the three has it."""
    annotation: Text
    """The name of the annotation."""
