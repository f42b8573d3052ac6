"""The status of an OpenStackCluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from tenure import Conditions, Model, Schema, field
from tenure.controllers.openstack.models.references import Words


class ResourceStatus(Model):
    """A resource in the cloud."""

    id: str
    """Its ID."""
    name: str = ""
    """Its name, or its ID if it has none."""


class TaggedResourceStatus(ResourceStatus):
    """A resource in the cloud."""

    tags: Words = ()
    """Its tags, without Tenure's marker."""


class SubnetStatus(TaggedResourceStatus):
    """A subnet."""

    cidr: str = ""
    """Its range."""


class NetworkStatus(TaggedResourceStatus):
    """A network."""

    subnets: tuple[SubnetStatus, ...] = ()
    """The subnets that are used."""


class RouterStatus(TaggedResourceStatus):
    """The router."""

    ips: Words = ()
    """The addresses of its gateway."""


class BalancerStatus(TaggedResourceStatus):
    """The load balancer of the API servers."""

    ip: str = ""
    """Its floating IP. While it has none, the same as internalIP."""
    internal_ip: str = field(default="", name="internalIP")
    """Its address on its own network."""
    allowed_cidrs: Words = field(default=(), name="allowedCIDRs")
    """Who may connect. Empty means anyone."""
    load_balancer_network: NetworkStatus | None = None


class FailureDomain(Model):
    """An availability zone of Nova."""

    name: Annotated[str, Schema(min_length=1, max_length=256)]
    """Its name."""
    control_plane: bool | None = None
    """Whether it may hold the control plane."""
    attributes: Mapping[str, str] | None = None
    """Not set by Tenure."""


class Initialization(Model):
    """What Cluster API waits for."""

    provisioned: bool | None = None
    """True from the first time that everything was ready."""


class ClusterStatus(Model):
    """What the controller last saw in the cloud."""

    conditions: Conditions = ()
    """Ready says what the cluster is waiting for, during deletion too."""
    initialization: Initialization | None = None
    network: NetworkStatus | None = None
    external_network: TaggedResourceStatus | None = None
    router: RouterStatus | None = None
    control_plane_security_group: ResourceStatus | None = None
    worker_security_group: ResourceStatus | None = None
    bastion_security_group: ResourceStatus | None = None
    api_server_managed_load_balancer: BalancerStatus | None = None
    failure_domains: Annotated[
        tuple[FailureDomain, ...], Schema(list_type="map", list_map_keys=("name",))
    ] = ()
    """Filled in while it is empty, and then left alone."""
    bastion: Mapping[str, Any] | None = None
    """The bastion's id, name, sshKeyName, state, ip and floatingIP."""
