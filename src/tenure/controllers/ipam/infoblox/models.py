"""InfobloxInstance and InfobloxIPPool, field for field as the Cluster API Infoblox provider has them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated

from tenure import Column, Conditions, Model, Problem, Resource, Schema, field, resource
from tenure.controllers.capi.addresses import quoted
from tenure.controllers.ipam.hostnames import zone_problems
from tenure.controllers.ipam.subnets import Subnet, as_address, subnet_problems

_API_VERSION = "ipam.cluster.x-k8s.io/v1alpha1"
_READY = Column("Ready", '.status.conditions[?(@.type=="Ready")].status')


class NameRef(Model):
    name: Annotated[str, Schema(min_length=1)]
    """The name of the object."""


class InfobloxStatus(Model):
    """What the controller last observed."""

    conditions: Conditions = ()
    """Ready says whether the grid can be used as configured, and if not, why."""


class InstanceSpec(Model):
    """How to reach the grid."""

    host: str
    """The name or address of the grid master."""
    port: str = "443"
    """Its HTTPS port."""
    wapi_version: str
    """The WAPI version to speak, such as "2.12"."""
    credentials_secret_ref: NameRef
    """A Secret in the controller's namespace, with username and password, or clientCert and clientKey."""
    default_network_view: str = ""
    """The network view of pools that name none."""
    default_dns_view: str = field(default="", name="defaultDNSView")
    """The DNS view of pools that name none."""
    disable_tls_verification: bool = field(default=False, name="disableTLSVerification")
    """Accept any certificate from the grid."""
    custom_ca_path: str = field(default="", name="customCAPath")
    """A PEM file in the controller's container, with the authorities to trust instead of the system's."""

    @property
    def endpoint(self) -> str:
        host = self.host.lower().strip("[]")
        return f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"


@resource(
    _API_VERSION,
    namespaced=False,
    labels={"clusterctl.cluster.x-k8s.io/move": ""},
    columns=[
        Column("Host", ".spec.host"),
        Column("Port", ".spec.port"),
        Column("WAPI", ".spec.wapiVersion"),
        _READY,
    ],
)
class InfobloxInstance(Resource):
    """An Infoblox grid that pools can take addresses from."""

    spec: InstanceSpec
    status: InfobloxStatus = InfobloxStatus()

    def problems(self) -> Iterator[Problem]:
        spec = self.spec
        if not (re.fullmatch(r"[A-Za-z0-9][-A-Za-z0-9_.]*", spec.host) or as_address(spec.host.strip("[]"))):
            yield Problem("spec.host", f"{quoted(spec.host)} is not a bare host name or address")
        if not (re.fullmatch(r"[1-9][0-9]{0,4}", spec.port) and int(spec.port) < 1 << 16):
            yield Problem("spec.port", f"{quoted(spec.port)} is not a port from 1 to 65535")
        if not re.fullmatch(r"[0-9]+(\.[0-9]+)+", spec.wapi_version):
            yield Problem("spec.wapiVersion", f'{quoted(spec.wapi_version)} is not a version such as "2.12"')
        if spec.disable_tls_verification and spec.custom_ca_path:
            yield Problem("spec.customCAPath", "has no effect with disableTLSVerification", warning=True)


class InfobloxPoolSpec(Model):
    """Where on the grid the addresses come from."""

    instance: NameRef
    """The InfobloxInstance."""
    subnets: tuple[Subnet, ...]
    """Networks that exist on the grid. Each is used once those before it are full."""
    network_view: str = ""
    """The network view of the subnets. By default the instance's, which is then written here."""
    dns_view: str = ""
    """The DNS view of the zone. By default the instance's, or else the network view's default one."""
    dns_zone: str = ""
    """The zone in which each host record is published. Without one, records are not in DNS."""

    def views(self, instance: InstanceSpec) -> tuple[str, str]:
        """The network view and the DNS view."""
        network = self.network_view or instance.default_network_view or "default"
        usual = "default" if network == "default" else f"default.{network}"
        return network, self.dns_view or instance.default_dns_view or usual


@resource(
    _API_VERSION,
    labels={"clusterctl.cluster.x-k8s.io/move-hierarchy": ""},
    columns=[
        Column("Network view", ".spec.networkView"),
        Column("Subnets", ".spec.subnets[*].cidr"),
        Column("Zone", ".spec.dnsZone"),
        _READY,
    ],
)
class InfobloxIPPool(Resource):
    """Serves claims with addresses on Infoblox host records."""

    spec: InfobloxPoolSpec
    status: InfobloxStatus = InfobloxStatus()

    def problems(self) -> Iterator[Problem]:
        yield from subnet_problems(self.spec.subnets)
        yield from zone_problems(self.spec.dns_zone)
