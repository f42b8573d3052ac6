"""The spec of an OpenStackCluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from tenure import Model, Schema, field
from tenure.controllers.openstack.models.references import Existing, ExistingSubnet, Text, Words

DEFAULT_API_PORT = 6443

Role = Literal["bastion", "controlplane", "worker"]


class IdentityRef(Model):
    """The credentials for the cloud."""

    type: Literal["Secret", "ClusterIdentity"] = "Secret"
    """Whether `name` is a Secret in this namespace or an OpenStackClusterIdentity."""
    name: Text
    """The Secret has the key clouds.yaml, and for a private certificate authority the key cacert."""
    cloud_name: Text
    """The entry of clouds.yaml to use."""
    region: str = ""
    """Overrides the region of that entry."""


class AllocationPool(Model):
    """Addresses that Neutron may hand out."""

    start: Text
    """The first one."""
    end: Text
    """The last one."""


class ManagedSubnet(Model):
    """The subnet to create."""

    cidr: Text
    """Its range, IPv4 or IPv6."""
    dns_nameservers: tuple[str, ...] = ()
    """Its DNS servers, in order."""
    allocation_pools: tuple[AllocationPool, ...] = ()
    """By default the whole range."""


class ManagedNetwork(Model):
    """Settings with which the network is created."""

    mtu: int | None = None
    """By default the cloud's."""
    enable_port_security: bool | None = None
    """False turns off security groups and anti-spoofing for new ports."""


class ExternalIP(Model):
    """An address of the router's gateway."""

    subnet: ExistingSubnet
    fixed_ip: str = field(default="", name="fixedIP")
    """By default any address of the subnet."""


class ManagedRouter(Model):
    """Settings of the router. Neutron's default policy allows them to administrators only."""

    external_ips: Annotated[tuple[ExternalIP, ...], Schema(min_items=1)] = field(
        default=(), name="externalIPs"
    )
    """The addresses of its gateway."""


class Monitor(Model):
    """The health check of each pool. Zero means the default."""

    delay: Annotated[int, Schema(minimum=0)] | None = None
    """Seconds between checks; by default 10."""
    timeout: Annotated[int, Schema(minimum=0)] | None = None
    """Seconds to wait for a connection; by default 5."""
    max_retries: Annotated[int, Schema(minimum=0, maximum=10)] | None = None
    """Successes before a member is up; by default 5."""
    max_retries_down: Annotated[int, Schema(minimum=1, maximum=10)] | None = None
    """Failures before a member is down; by default 3."""


class ManagedLoadBalancer(Model):
    """An Octavia load balancer in front of the API servers."""

    enabled: bool = True
    """False is the same as leaving this section out."""
    additional_ports: Annotated[tuple[int, ...], Schema(list_type="set")] = ()
    """Further TCP ports to forward to the control plane."""
    allowed_cidrs: Words = field(default=(), name="allowedCIDRs")
    """Who may connect, besides the cluster itself. Empty means anyone."""
    provider: str = ""
    """The Octavia provider."""
    flavor: str = ""
    """The name of an Octavia flavor."""
    availability_zone: str = ""
    """The Octavia availability zone."""
    network: Existing | None = None
    """The network of its address; by default the cluster's."""
    subnets: tuple[ExistingSubnet, ...] = ()
    """The first is the subnet of its address."""
    monitor: Monitor | None = None


class APIServer(Model):
    """How the Kubernetes API is reached."""

    port: Annotated[int, Schema(minimum=0, maximum=65535)] | None = None
    """By default 6443."""
    enable_floating_ip: bool | None = field(default=None, name="enableFloatingIP")
    """By default true."""
    floating_ip: str = field(default="", name="floatingIP")
    """The floating IP to use. It is never released, so naming an allocated one keeps it."""
    fixed_ip: str = field(default="", name="fixedIP")
    """The address of the load balancer, or of a virtual IP that you arrange."""
    managed_load_balancer: ManagedLoadBalancer | None = None


class GroupRule(Model):
    """A security group rule. It has at most one kind of remote."""

    name: Text
    """Identifies the rule in this list. It is not sent to OpenStack."""
    direction: Literal["ingress", "egress"]
    """As seen from the node."""
    description: str = ""
    """Set when the rule is created."""
    ether_type: Literal["IPv4", "IPv6"] | None = None
    """By default that of remoteIPPrefix, or else IPv4."""
    protocol: str = ""
    """A name or a number; by default any."""
    port_range_min: int | None = None
    """The first port, or the ICMP type."""
    port_range_max: int | None = None
    """The last port, or the ICMP code."""
    remote_group_id: str = field(default="", name="remoteGroupID")
    """An existing security group."""
    remote_ip_prefix: str = field(default="", name="remoteIPPrefix")
    """An address or a range."""
    remote_managed_groups: Annotated[tuple[Role, ...], Schema(list_type="set")] = ()
    """Groups of this cluster. Each gets a rule."""


_Rules = Annotated[tuple[GroupRule, ...], Schema(list_type="map", list_map_keys=("name",))]


class ManagedSecurityGroups(Model):
    """A group for the control plane and one for the workers. Rules added by hand are removed."""

    allow_all_in_cluster_traffic: bool = False
    """Opens everything between nodes, instead of only etcd and the kubelet."""
    cluster_nodes_security_group_rules: _Rules = ()
    """Further rules for both groups, such as those of the CNI."""
    control_plane_nodes_security_group_rules: _Rules = ()
    """Further rules for the control plane."""
    worker_nodes_security_group_rules: _Rules = ()
    """Further rules for the workers."""


class Endpoint(Model):
    """Where the Kubernetes API is. The controller fills it in, and keeps a host that you set."""

    host: Annotated[str, Schema(min_length=1, max_length=512)] = ""
    """An address or a DNS name."""
    port: Annotated[int, Schema(minimum=1, maximum=65535)] | None = None
    """With a host, this overrides apiServer.port."""


class Bastion(Model):
    """A server through which the nodes can be reached by SSH."""

    enabled: bool = True
    """Whether a bastion is wanted."""
    spec: Mapping[str, Any] | None = None
    """The spec of an OpenStackMachine. A change replaces the server."""
    availability_zone: str = ""
    """By default Nova chooses. A change replaces the server."""
    floating_ip: Annotated[str, Schema(format="ipv4")] | None = field(default=None, name="floatingIP")
    """By default a new floating IP. An address that is named here is never released."""


class ClusterSpec(Model):
    """What the cluster needs from OpenStack."""

    identity_ref: IdentityRef
    managed_subnets: Annotated[tuple[ManagedSubnet, ...], Schema(max_items=1)] = ()
    """With one, a network, a subnet and a router are created. Without, name existing ones."""
    managed_network: Annotated[ManagedNetwork, Schema(min_properties=1)] | None = None
    managed_router: Annotated[ManagedRouter, Schema(min_properties=1)] | None = None
    network: Existing | None = None
    """An existing network, which is never changed."""
    subnets: tuple[ExistingSubnet, ...] = ()
    """Existing subnets of one network; by default all that it has."""
    router: Existing | None = None
    """An existing router. A managed subnet is attached to it."""
    primary_subnet: ExistingSubnet | None = None
    """The subnet of the load balancer's address; by default the first."""
    external_network: Existing | None = None
    """By default the cloud's only external network."""
    enable_external_network: bool | None = None
    """False means no router and no floating IP."""
    api_server: APIServer | None = None
    managed_security_groups: ManagedSecurityGroups | None = None
    tags: Words = ()
    """Put on everything that is created, except rules and monitors."""
    control_plane_endpoint: Annotated[Endpoint, Schema(min_properties=1)] | None = None
    control_plane_availability_zones: Words = ()
    """The zones that may hold the control plane; by default all."""
    control_plane_omit_availability_zone: bool | None = None
    """Leaves the zone of the control plane to Nova."""
    bastion: Bastion | None = None

    @property
    def api(self) -> APIServer:
        return self.api_server or APIServer()

    @property
    def endpoint(self) -> Endpoint:
        return self.control_plane_endpoint or Endpoint()

    @property
    def api_port(self) -> int:
        return (self.endpoint.host and self.endpoint.port) or self.api.port or DEFAULT_API_PORT

    @property
    def balancer(self) -> ManagedLoadBalancer | None:
        balancer = self.api.managed_load_balancer
        return balancer if balancer and balancer.enabled else None

    @property
    def wants_floating_ip(self) -> bool:
        return self.api.enable_floating_ip is not False and self.enable_external_network is not False

    @property
    def wants_bastion(self) -> bool:
        return self.bastion is not None and self.bastion.enabled
