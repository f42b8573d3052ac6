"""The network ports of a machine, as a spec asks for them and as they were resolved."""

from __future__ import annotations

from typing import Annotated

from tenure import Model, Schema, field
from tenure.controllers.openstack.models.references import Reference, SubnetReference, Text, Words


class AddressPair(Model):
    """A further address that may send through the port."""

    ip_address: Text
    """An address or a range."""
    mac_address: str = ""
    """By default the port's."""


class BindingProfile(Model):
    """Settings for the port's host."""

    ovs_hw_offload: bool | None = field(default=None, name="ovsHWOffload")
    """Turns on hardware offload in Open vSwitch."""
    trusted_vf: bool | None = field(default=None, name="trustedVF")
    """Makes an SR-IOV virtual function trusted."""


class ValueSpec(Model):
    """A further field of the request that creates the port."""

    name: Text
    """Identifies the entry in this list."""
    key: Text
    """The field."""
    value: Text
    """Its value."""


class PortSettings(Model):
    """What needs no look-up."""

    description: str = ""
    """By default a text that names the cluster."""
    tags: Words = ()
    """Added to the machine's tags."""
    trunk: bool | None = None
    """Whether the port is the parent of a trunk; by default as the machine says."""
    admin_state_up: bool | None = None
    """By default true."""
    mac_address: str = ""
    """By default any."""
    allowed_address_pairs: tuple[AddressPair, ...] = ()
    """Left out if port security is off."""
    host_id: str = field(default="", name="hostID")
    """The host to bind the port to."""
    vnic_type: str = ""
    """Such as normal or direct."""
    profile: BindingProfile | None = None
    enable_port_security: bool | None = None
    """By default as the network says."""
    propagate_uplink_status: bool | None = None
    """Whether the port follows the state of its uplink."""
    value_specs: Annotated[tuple[ValueSpec, ...], Schema(list_type="map", list_map_keys=("name",))] = ()
    """For extensions of Neutron."""


class FixedIP(Model):
    """An address of the port."""

    subnet: SubnetReference | None = None
    ip_address: str = ""
    """By default any address of the subnet."""


class Port(PortSettings):
    """A network interface."""

    network: Reference | None = None
    """By default that of the first subnet in fixedIPs, or else the cluster's."""
    name_suffix: str = ""
    """Follows the server's name in the port's; by default its index."""
    fixed_ips: tuple[FixedIP, ...] = field(default=(), name="fixedIPs")
    """By default one address."""
    security_groups: tuple[Reference, ...] = ()
    """Used in place of the cluster's managed group. A filter adds all its matches."""

    @property
    def is_secured(self) -> bool:
        return self.enable_port_security is not False

    def name_on(self, server: str, index: int) -> str:
        return f"{server}-{self.name_suffix or index}"


class ServerPort(Port):
    """A network interface."""

    disable_port_security: bool | None = None
    """The opposite of enablePortSecurity, as release 0.14 of Cluster API Provider OpenStack wrote it."""

    @property
    def is_secured(self) -> bool:
        return self.port_security is not False

    @property
    def port_security(self) -> bool | None:
        if self.enable_port_security is None and self.disable_port_security is not None:
            return not self.disable_port_security
        return self.enable_port_security


class ResolvedIP(Model):
    """An address of the port."""

    subnet: str = ""
    """The ID of its subnet."""
    ip_address: str = ""
    """The address, if the spec names one."""


class ResolvedPort(PortSettings):
    """A port with IDs in place of references."""

    name: Text
    """Its name."""
    network_id: Text = field(name="networkID")
    """Its network."""
    fixed_ips: tuple[ResolvedIP, ...] = field(default=(), name="fixedIPs")
    """Its addresses."""
    security_groups: tuple[str, ...] = ()
    """The IDs of its groups."""
