"""The OpenStackMachine and the OpenStackServer."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

from tenure import Column, Conditions, Model, Problem, Resource, field, resource
from tenure.controllers.openstack.models import machine_rules, v1beta1
from tenure.controllers.openstack.models.cluster import CLUSTER_COLUMN, CONTRACTS, GROUP
from tenure.controllers.openstack.models.machine_spec import MachineSpec, ServerSpec
from tenure.controllers.openstack.models.ports import ResolvedPort
from tenure.controllers.openstack.models.status import Initialization


class Address(Model):
    """An address of the server."""

    type: str
    """InternalIP, ExternalIP or InternalDNS."""
    address: str
    """The address, or the server's name."""


class Resolved(Model):
    """What the references of the spec led to. They are looked up once."""

    image_id: str = field(default="", name="imageID")
    """The image."""
    flavor_id: str = field(default="", name="flavorID")
    """The flavor."""
    server_group_id: str = field(default="", name="serverGroupID")
    """The server group."""
    ports: tuple[ResolvedPort, ...] = ()
    """The ports, in the order of the spec."""


class PortStatus(Model):
    """A port."""

    id: str
    """Its ID."""


class Resources(Model):
    """What was made for the server."""

    ports: tuple[PortStatus, ...] = ()
    """The ports, in the order of the spec."""


class InstanceStatus(Model):
    """What machines and servers share."""

    conditions: Conditions = ()
    """Ready says what the object is waiting for, during deletion too."""
    instance_id: str = field(default="", name="instanceID")
    """The server's ID. Once there is one, no other server is created."""
    instance_state: str = ""
    """The server's status in Nova. Set on an OpenStackServer only."""
    addresses: tuple[Address, ...] = ()
    """The server's addresses."""
    resolved: Resolved | None = None
    """Set on an OpenStackServer only."""
    resources: Resources | None = None
    """Set on an OpenStackServer only."""


class MachineStatus(InstanceStatus):
    """The state of the machine's server."""

    initialization: Initialization | None = None


class ServerStatus(InstanceStatus):
    """What the controller last saw in the cloud."""

    ready: bool = False
    """Whether the server was ACTIVE."""


def _lenient_once_served(obj: Resource, problems: Iterable[Problem]) -> Iterator[Problem]:
    """Upstream admits more, and a machine that it has started must go on being served."""
    served = any(name.endswith(f".{GROUP}") for name in obj.metadata.finalizers)
    return (dataclasses.replace(problem, warning=served) for problem in problems)


@resource(
    f"{GROUP}/v1beta2",
    short_names=["osm"],
    categories=["cluster-api"],
    labels=CONTRACTS,
    older=[v1beta1.MACHINE],
    columns=[
        CLUSTER_COLUMN,
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        Column("ProviderID", ".spec.providerID"),
        Column("Machine", '.metadata.ownerReferences[?(@.kind=="Machine")].name'),
    ],
)
class OpenStackMachine(Resource):
    """The server of one Machine."""

    spec: MachineSpec
    status: MachineStatus = MachineStatus()

    def problems(self) -> Iterator[Problem]:
        return _lenient_once_served(self, machine_rules.of_machine(self.spec))

    @property
    def server_id(self) -> str:
        """Empty if the machine has never had a server."""
        return self.spec.provider_id.rpartition("/")[2] or self.status.instance_id


@resource(
    f"{GROUP}/v1alpha1",
    short_names=["oss"],
    categories=["cluster-api"],
    columns=[
        Column("InstanceState", ".status.instanceState"),
        Column("Ready", ".status.ready"),
        Column("InstanceID", ".status.instanceID"),
    ],
)
class OpenStackServer(Resource):
    """A server with its ports and volumes: that of a machine, a bastion, or one that stands alone."""

    spec: ServerSpec
    status: ServerStatus = ServerStatus()

    def problems(self) -> Iterator[Problem]:
        return _lenient_once_served(self, machine_rules.of_server(self.spec))
