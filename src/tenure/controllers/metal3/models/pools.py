"""The kinds of Metal3's address manager: IPPool, IPClaim and IPAddress."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime

from tenure import Column, Model, Problem, Resource, resource
from tenure.controllers.metal3.models.fields import METAL3_IPAM
from tenure.controllers.metal3.models.host_selector import SUBDOMAIN
from tenure.controllers.metal3.models.pool_spec import Layout, PoolSpec, Prefix, address_problems, layout_of

ASKED_ADDRESS = "ipAddress"
"""An annotation by which a claim asks for one particular address."""

_LONGEST_SUFFIX = "-" + "0" * 39


class ObjectReference(Model):
    """Another object in the same namespace. Only its name counts."""

    name: str = ""
    """Its name."""
    namespace: str = ""
    """Empty, or this object's namespace."""
    api_version: str = ""
    """Not read."""
    kind: str = ""
    """Not read."""
    uid: str = ""
    """Not read."""
    resource_version: str = ""
    """Not read."""
    field_path: str = ""
    """Not read."""


class PoolStatus(Model):
    """The addresses in use."""

    indexes: Mapping[str, str] = {}
    """By the name of the claim."""
    last_updated: datetime | None = None
    """When those last changed."""


@resource(
    f"{METAL3_IPAM}/v1alpha1",
    short_names=[
        "ipp",
        "ippool",
        "m3ipp",
        "m3ippool",
        "m3ippools",
        "metal3ipp",
        "metal3ippool",
        "metal3ippools",
    ],
    categories=["cluster-api"],
    columns=[Column("Cluster", ".spec.clusterName")],
    labels={"clusterctl.cluster.x-k8s.io/move-hierarchy": ""},
)
class IPPool(Resource):
    """Addresses for IPClaims, and for Cluster API's IPAddressClaims."""

    spec: PoolSpec
    status: PoolStatus = PoolStatus()

    @property
    def layout(self) -> Layout:
        return layout_of(self.spec)

    def problems(self) -> Iterator[Problem]:
        if not SUBDOMAIN.fullmatch(self.spec.name_prefix + _LONGEST_SUFFIX):
            advice = "use at most 213 lower-case letters, digits, dashes and dots"
            yield Problem("spec.namePrefix", f"cannot begin the name of an object; {advice}")
        yield from self.layout.problems


class ClaimSpec(Model):
    """Where the address should come from."""

    pool: ObjectReference
    """The IPPool. It cannot be changed."""


class ClaimStatus(Model):
    """What became of the claim."""

    address: ObjectReference | None = None
    """The IPAddress, once there is one."""
    error_message: str | None = None
    """Why there is none."""


@resource(
    f"{METAL3_IPAM}/v1alpha1",
    short_names=[
        "ipc",
        "ipclaim",
        "m3ipc",
        "m3ipclaim",
        "m3ipclaims",
        "metal3ipc",
        "metal3ipclaim",
        "metal3ipclaims",
    ],
    categories=["cluster-api"],
    columns=[
        Column("Pool", ".spec.pool.name"),
        Column("Address", ".status.address.name"),
        Column("Error", ".status.errorMessage", wide=True),
    ],
)
class IPClaim(Resource):
    """A request for one address from an IPPool."""

    spec: ClaimSpec
    status: ClaimStatus = ClaimStatus()

    def problems(self) -> Iterator[Problem]:
        if not self.spec.pool.name:
            yield Problem("spec.pool.name", "is required")
        if self.namespace and self.spec.pool.namespace not in ("", self.namespace):
            yield Problem("spec.pool.namespace", f"must be empty or {self.namespace}, the claim's own")
        if asked := self.metadata.annotations.get(ASKED_ADDRESS):
            yield from address_problems(asked, f"metadata.annotations[{ASKED_ADDRESS}]")


class AddressSpec(Model):
    """An address, and whose it is. The address, the claim and the pool cannot be changed."""

    address: str
    """The address, without a prefix length."""
    claim: ObjectReference
    """The IPClaim that holds it."""
    pool: ObjectReference
    """The IPPool that it comes from."""
    prefix: Prefix = 0
    """The prefix length of its network."""
    gateway: str = ""
    """The gateway of its network."""
    dns_servers: tuple[str, ...] = ()
    """The DNS servers of its network."""


@resource(
    f"{METAL3_IPAM}/v1alpha1",
    short_names=[
        "ipa",
        "ipaddress",
        "m3ipa",
        "m3ipaddress",
        "m3ipaddresses",
        "metal3ipa",
        "metal3ipaddress",
        "metal3ipaddresses",
    ],
    categories=["metal3"],
    columns=[Column("Address", ".spec.address"), Column("Claim", ".spec.claim.name")],
    labels={"clusterctl.cluster.x-k8s.io": ""},
)
class IPAddress(Resource):
    """An address that an IPPool has given to an IPClaim."""

    spec: AddressSpec

    def problems(self) -> Iterator[Problem]:
        for name, reference in (("pool", self.spec.pool), ("claim", self.spec.claim)):
            if not reference.name:
                yield Problem(f"spec.{name}.name", "is required")
        yield from address_problems(self.spec.address, "spec.address")
