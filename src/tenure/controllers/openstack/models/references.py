"""How a spec names a resource that exists already."""

from __future__ import annotations

from typing import Annotated

from tenure import Model, Rule, Schema, field

Words = Annotated[tuple[str, ...], Schema(list_type="set")]
Tags = Annotated[tuple[Annotated[str, Schema(min_length=1, pattern="^[^,]+$")], ...], Schema(list_type="set")]
Text = Annotated[str, Schema(min_length=1)]
_Id = Annotated[str, Schema(format="uuid")]


class Filter(Model):
    """Must match exactly one resource."""

    name: str = ""
    """Its exact name."""
    description: str = ""
    """Its exact description."""
    project_id: str = field(default="", name="projectID")
    """The project that owns it."""
    tags: Tags = ()
    """It has all of these tags."""
    tags_any: Tags = ()
    """It has at least one of these tags."""
    not_tags: Tags = ()
    """It lacks at least one of these tags."""
    not_tags_any: Tags = ()
    """It has none of these tags."""


class SubnetFilter(Filter):
    """Must match exactly one subnet."""

    cidr: str = ""
    """Its range of addresses."""
    ip_version: int | None = None
    """4 or 6."""
    gateway_ip: str = field(default="", name="gatewayIP")
    """Its gateway."""
    ipv6_address_mode: str = ""
    """How its ports get IPv6 addresses."""
    ipv6_ra_mode: str = field(default="", name="ipv6RAMode")
    """How its router advertises itself."""


class Reference(Model):
    """An existing resource, by ID or by filter."""

    id: _Id | None = None
    """Its ID."""
    filter: Annotated[Filter, Schema(min_properties=1)] | None = None


class SubnetReference(Model):
    """An existing subnet, by ID or by filter."""

    id: _Id | None = None
    """Its ID."""
    filter: Annotated[SubnetFilter, Schema(min_properties=1)] | None = None


ONE_OF = "needs exactly one of id and filter"
_ONE_OF = Rule("has(self.id) != has(self.filter)", ONE_OF)
Existing = Annotated[Reference, _ONE_OF]
ExistingSubnet = Annotated[SubnetReference, _ONE_OF]


def query(reference: Reference | SubnetReference) -> dict[str, str]:
    """The reference as the parameters of a Neutron list. Empty for a filter that matches everything."""
    if reference.id or reference.filter is None:
        return {"id": reference.id} if reference.id else {}
    values = {name: getattr(reference.filter, name) for name in reference.filter.__struct_fields__}
    return dict(
        (name.replace("_", "-"), ",".join(value)) if isinstance(value, tuple) else (name, str(value))
        for name, value in values.items()
        if value
    )
