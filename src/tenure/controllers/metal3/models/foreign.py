"""The kinds of other projects that rendering needs, with only the fields that it reads."""

from __future__ import annotations

from tenure import Model, OwnerReference, Resource, field, kind_of, resource
from tenure.controllers.metal3.models.fields import METAL3_IPAM
from tenure.controllers.metal3.models.kinds import GROUP, Reference


class Metal3MachineSpec(Model):
    """The part of a Metal3Machine's spec that Tenure reads."""

    data_template: Reference = Reference()
    """The template for its metaData and networkData."""


@resource(f"{GROUP}/v1beta2", foreign=True, short_names=["m3m"], categories=["cluster-api"])
class Metal3Machine(Resource):
    """The bare-metal side of a Machine."""

    spec: Metal3MachineSpec = Metal3MachineSpec()


class HostSpec(Model):
    """The part of a host's spec that Tenure reads."""

    boot_mac_address: str = field(name="bootMACAddress", default="")
    """The MAC address that it boots from."""


class Nic(Model):
    """A network interface."""

    name: str = ""
    """Its name during inspection."""
    mac: str = ""
    """Its MAC address."""


class Hardware(Model):
    """What inspection has found."""

    nics: tuple[Nic, ...] = ()
    """The network interfaces."""


class HostStatus(Model):
    """The part of a host's status that Tenure reads."""

    hardware: Hardware = Hardware()


@resource("metal3.io/v1alpha1", foreign=True, short_names=["bmh"])
class BareMetalHost(Resource):
    """A physical server."""

    spec: HostSpec = HostSpec()
    status: HostStatus = HostStatus()


class IPClaimSpec(Model):
    """Where the address should come from."""

    pool: Reference
    """The IPPool."""


class IPClaimStatus(Model):
    """What became of the claim."""

    address: Reference = Reference()
    """The IPAddress, once there is one."""
    error_message: str | None = None
    """Why there is none."""


@resource(f"{METAL3_IPAM}/v1alpha1", foreign=True)
class IPClaim(Resource):
    """A request for one address from a Metal3 IPPool."""

    spec: IPClaimSpec
    status: IPClaimStatus = IPClaimStatus()


class Lease(Model):
    """An address, and what comes with it."""

    address: str
    """The address, without a prefix length."""
    prefix: int = 0
    """The prefix length of its network."""
    gateway: str | None = None
    """The gateway of its network."""
    dns_servers: tuple[str, ...] = ()
    """The DNS servers of its network."""


@resource(f"{METAL3_IPAM}/v1alpha1", kind="IPAddress", foreign=True)
class Metal3IPAddress(Resource):
    """An address that a Metal3 IPPool has given to a claim."""

    spec: Lease


def owner_of(obj: Resource, model: type[Resource]) -> OwnerReference | None:
    """The object's first owner of a kind, in any version."""
    wanted = kind_of(model).group, kind_of(model).name
    return next((ref for ref in obj.metadata.owner_references if (ref.group, ref.kind) == wanted), None)
