"""What the data controllers need of Metal3's other kinds.

These models are partial and `foreign`, because with `--data-only` those kinds and their CRDs are upstream's.
"""

from __future__ import annotations

from tenure import Model, OwnerReference, Resource, kind_of, resource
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


class LeasedAddress(Model):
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

    spec: LeasedAddress


def owner_of(obj: Resource, model: type[Resource]) -> OwnerReference | None:
    """The object's first owner of a kind, in any version."""
    wanted = kind_of(model).group, kind_of(model).name
    return next((ref for ref in obj.metadata.owner_references if (ref.group, ref.kind) == wanted), None)
