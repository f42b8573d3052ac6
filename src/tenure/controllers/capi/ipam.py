"""Cluster API's claims and addresses, which every provider serves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from tenure import IMMUTABLE, Column, Conditions, Model, Problem, Resource, Schema, resource
from tenure.controllers.capi import v1beta1
from tenure.controllers.capi.addresses import family, parse_address, width

GROUP = "ipam.cluster.x-k8s.io"

Name = Annotated[str, Schema(min_length=1, max_length=253)]
Address = Annotated[str, Schema(min_length=1, max_length=39)]

_POOL_COLUMNS = [Column("Pool Name", ".spec.poolRef.name"), Column("Pool Kind", ".spec.poolRef.kind")]


class NameRef(Model):
    """An object in the same namespace."""

    name: Name
    """The name of the object."""


class PoolRef(Model):
    """A pool of any provider."""

    api_group: Name
    """The API group of the pool."""
    kind: Annotated[str, Schema(min_length=1, max_length=63)]
    """The kind of the pool."""
    name: Name
    """The name of the pool."""


class ClaimSpec(Model):
    """Where the address should come from."""

    pool_ref: PoolRef
    cluster_name: Annotated[str, Schema(min_length=1, max_length=63)] | None = None
    """The Cluster whose pause applies to this claim."""


class ClaimStatus(Model):
    """What became of the claim."""

    address_ref: NameRef | None = None
    """The IPAddress, once there is one."""
    conditions: Conditions = ()
    """Ready says whether the claim has its address, or else what it is waiting for."""


@resource(
    f"{GROUP}/v1beta2",
    foreign=True,
    categories=["cluster-api"],
    columns=[*_POOL_COLUMNS, Column("Reason", '.status.conditions[?(@.type=="Ready")].reason')],
    older=[v1beta1.CLAIM],
)
class IPAddressClaim(Resource):
    """A request for one address from a pool."""

    spec: Annotated[ClaimSpec, IMMUTABLE]
    status: ClaimStatus = ClaimStatus()


class AddressSpec(Model):
    """The address, and whose it is."""

    claim_ref: NameRef
    """The claim that holds the address."""
    pool_ref: PoolRef
    address: Address
    """The address, without a prefix length."""
    prefix: Annotated[int, Schema(minimum=0, maximum=128, format="int32")]
    """The prefix length of its network."""
    gateway: Address | None = None
    """The gateway of its network."""


@resource(
    f"{GROUP}/v1beta2",
    foreign=True,
    categories=["cluster-api"],
    columns=[Column("Address", ".spec.address"), *_POOL_COLUMNS],
    older=[v1beta1.SAME_FIELDS],
)
class IPAddress(Resource):
    """An address that a provider has given to a claim."""

    spec: Annotated[AddressSpec, IMMUTABLE]

    def problems(self) -> Iterator[Problem]:
        for name, text in (("address", self.spec.address), ("gateway", self.spec.gateway)):
            try:
                address = None if text is None else parse_address(text)
            except ValueError as error:
                yield Problem(f"spec.{name}", str(error))
                continue
            if name == "address" and address is not None and self.spec.prefix > width(address):
                yield Problem("spec.prefix", f"{self.spec.prefix} is too long for {family(address)}")
