"""Models for the tests of the client and the runtime."""

import enum
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import field

from tenure.kube.model.base import IMMUTABLE, Model, Problem, Rule, Schema
from tenure.kube.model.conditions import Status
from tenure.kube.model.resource import Column, Resource, resource


class Finish(enum.Enum):
    MATT = "matt"
    GLOSS = "gloss"


class Port(Model):
    """A way in."""

    name: Annotated[str, Schema(max_length=15)]
    """What the port is called."""
    number: Annotated[int, Schema(minimum=1, maximum=65535)] = 80


class GadgetSpec(Model):
    """What the gadget should be."""

    size: Annotated[int, Schema(minimum=0, maximum=100)]
    """How large it is,
    in centimetres."""
    serial: Annotated[str, Schema(pattern="^[a-z]+$", min_length=2, max_length=8), IMMUTABLE] | None = None
    mode: Literal["on", "off"] = "on"
    finish: Finish | None = None
    ports: Annotated[tuple[Port, ...], Schema(list_type="map", list_map_keys=("name",), max_items=3)] = ()
    tags: Annotated[tuple[Annotated[str, Schema(max_length=5)], ...], Schema(list_type="set")] = ()
    weights: Mapping[str, Annotated[int, Rule("self != 13", "is unlucky")]] = {}
    main_port: Port | None = None
    target: int | str | None = None
    since: datetime | None = None
    blob: bytes | None = None
    ratio: float | None = None
    spare: bool = False
    extra: Any = None
    vpc_id: str = field(default="", name="vpcID")


class GadgetStatus(Status):
    address: str = ""
    """Where it can be reached."""


@resource(
    "test.tenure.dev/v1",
    short_names=["gdg"],
    categories=["toys"],
    labels={"tier": "test"},
    columns=[Column("Size", ".spec.size", "integer"), Column("Mode", ".spec.mode", wide=True)],
)
class Gadget(Resource):
    """A thing to test with."""

    spec: GadgetSpec
    status: GadgetStatus = GadgetStatus()

    def problems(self):
        if self.spec.spare and self.spec.mode == "on":
            yield Problem("spec.spare", "a spare must be off")
        if self.spec.size == 0:
            yield Problem("spec.size", "nobody will find it", warning=True)


class NarrowSpec(Model):
    size: int
    target: int | None = None


@resource("test.tenure.dev/v1", kind="Gadget", foreign=True)
class NarrowGadget(Resource):
    """Knows only some of Gadget's fields, and cannot read a `target` that is a string."""

    spec: NarrowSpec
    status: Status = Status()


def gadget(name="a", metadata=None, **spec):
    return {
        "apiVersion": "test.tenure.dev/v1",
        "kind": "Gadget",
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"size": 1, **spec},
    }
