"""A template's `spec.networkData`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from tenure import Model, Schema, field
from tenure.controllers.metal3.models.fields import MOST_ITEMS, Annotation, ById, PoolRef, Text, keyed_by

Address = Annotated[str, Schema(max_length=45, pattern=r"^[0-9a-fA-F:.]+$")]


class Mac(Model):
    """A MAC address. The first field that is set counts."""

    string: Text | None = None
    """The address itself."""
    from_host_interface: Text | None = None
    """The name of an inspected NIC of the host."""
    from_annotation: Annotation | None = None


class Link(Model):
    id: Text
    """What networks and other links call this link."""
    name: Annotated[str, Schema(max_length=15, pattern=r"^[a-zA-Z][a-zA-Z0-9._-]*$")] | None = None
    """The name for the interface on the host."""
    mtu: Annotated[int, Schema(minimum=1280, maximum=9000, format="int32")] = 1500
    """The largest packet, in bytes."""
    mac_address: Mac


class Ethernet(Link):
    """A physical or virtual interface."""

    type: Literal["bridge", "dvs", "hw_veb", "hyperv", "ovs", "tap", "vhostuser", "vif", "phy"]
    """The kind of interface."""


class Parameter(Model):
    """A further option of a bond."""

    name: Text
    """It is written as bond_<name>."""
    value: Any = None
    """Any JSON value."""


class Bond(Link):
    """Several links that act as one."""

    bond_mode: Literal[
        "balance-rr", "active-backup", "balance-xor", "broadcast", "balance-tlb", "balance-alb", "802.3ad"
    ]
    """How traffic is spread over the links."""
    bond_xmit_hash_policy: Literal["layer2", "layer3+4", "layer2+3"] | None = None
    """The headers by which a link is chosen."""
    bond_links: Annotated[tuple[Text, ...], Schema(max_items=MOST_ITEMS, list_type="set")] | None = None
    """The ids of the links."""
    parameters: Annotated[tuple[Parameter, ...], keyed_by("name")] = ()
    """Further options."""


class Vlan(Link):
    """A tagged interface on another link."""

    vlan_id: Annotated[int, Schema(minimum=0, maximum=4096, format="int32")] = field(name="vlanID")
    """The tag."""
    vlan_link: Text
    """The id of the link below it."""


class Links(Model):
    """The interfaces of the host."""

    bonds: ById[Bond] = ()
    """Bonds."""
    ethernets: Annotated[tuple[Ethernet, ...], keyed_by("id", 32)] = ()
    """Plain interfaces."""
    vlans: Annotated[tuple[Vlan, ...], keyed_by("vlanID")] = ()
    """VLANs."""


class Services(Model):
    """DNS servers."""

    dns: Annotated[tuple[Address, ...], Schema(min_items=1, max_items=MOST_ITEMS, list_type="set")] = ()
    """Their addresses."""
    dns_from_ip_pool: Text | None = field(name="dnsFromIPPool", default=None)
    """A Metal3 IPPool whose servers follow those."""


class Gateway(Model):
    """The next hop: an address, or the gateway of a pool. The first field that is set counts."""

    string: Address | None = None
    """The address itself."""
    from_pool_annotation: Annotation | None = None
    """An annotation that names a Metal3 IPPool."""
    from_pool_ref: PoolRef | None = None
    from_ip_pool: Text | None = field(name="fromIPPool", default=None)
    """The name of a Metal3 IPPool."""


class Route(Model):
    """A route of the same address family as its network."""

    network: Address
    """The destination."""
    prefix: Annotated[int, Schema(minimum=0, maximum=128, format="int32")] = 0
    """The prefix length of the destination."""
    gateway: Gateway
    services: Services = Services()


class Network(Model):
    """A network whose address the host obtains by itself."""

    id: Text
    """The name of the network."""
    link: Text
    """The id of the link that it is on."""
    routes: Annotated[tuple[Route, ...], keyed_by("network")] = ()
    """Its routes. None is added implicitly."""


class StaticNetwork(Network):
    """A network with an address from a pool. The first pool field that is set counts."""

    from_pool_annotation: Annotation | None = None
    """An annotation that names a Metal3 IPPool."""
    from_pool_ref: PoolRef | None = None
    ip_address_from_ip_pool: Text | None = field(name="ipAddressFromIPPool", default=None)
    """The name of a Metal3 IPPool."""


class Networks(Model):
    """The addresses and routes of the host."""

    ipv4: ById[StaticNetwork] = ()
    """IPv4 from pools."""
    ipv6: ById[StaticNetwork] = ()
    """IPv6 from pools."""
    ipv4_dhcp: ById[Network] = field(name="ipv4DHCP", default=())
    """IPv4 by DHCP."""
    ipv6_dhcp: ById[Network] = field(name="ipv6DHCP", default=())
    """IPv6 by DHCP."""
    ipv6_slaac: ById[Network] = field(name="ipv6SLAAC", default=())
    """IPv6 by router advertisement."""

    def each(self) -> list[tuple[str, int, str, Network]]:
        """Every network in the order of rendering, after its path, its IP version and its rendered type."""
        lists: list[tuple[str, int, str, tuple[Network, ...]]] = [
            ("ipv4", 4, "ipv4", self.ipv4),
            ("ipv6", 6, "ipv6", self.ipv6),
            ("ipv4DHCP", 4, "ipv4_dhcp", self.ipv4_dhcp),
            ("ipv6DHCP", 6, "ipv6_dhcp", self.ipv6_dhcp),
            ("ipv6SLAAC", 6, "ipv6_slaac", self.ipv6_slaac),
        ]
        return [
            (f"{name}[{i}]", version, rendered, network)
            for name, version, rendered, networks in lists
            for i, network in enumerate(networks)
        ]


class NetworkData(Model):
    """The sources of a document in the form of OpenStack's network_data.json."""

    links: Links = Links()
    networks: Networks = Networks()
    services: Services = Services()
