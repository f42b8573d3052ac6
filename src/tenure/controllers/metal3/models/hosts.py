"""The BareMetalHost of baremetal-operator, with the fields and annotations that Tenure reads or writes."""

from __future__ import annotations

from typing import Any

from tenure import Column, Index, Model, Resource, field, resource
from tenure.controllers.metal3.models.kinds import GROUP, SecretName

HOST_PAUSED, PAUSED_BY_US = "baremetalhost.metal3.io/paused", "metal3.io/capm3"
DETACHED = "baremetalhost.metal3.io/detached"
STATUS_SNAPSHOT = "baremetalhost.metal3.io/status"
UNHEALTHY = "capm3.metal3.io/unhealthy"
BLOCK_MOVE = "clusterctl.cluster.x-k8s.io/block-move"
REBOOT_PREFIX = "reboot.metal3.io/"
NODE_REUSE = f"{GROUP}/node-reuse"
FAILURE_DOMAIN = f"{GROUP}/failure-domain"
UUID_LABEL = "metal3.io/uuid"
"""On a Node: the UID of its host."""


class Consumer(Model):
    """What uses a host."""

    api_version: str = ""
    """Its group and version."""
    kind: str = ""
    """Its kind."""
    name: str = ""
    """Its name."""
    namespace: str = ""
    """Its namespace."""

    def names(self, group: str, kind: str, namespace: str) -> str:
        """The consumer's name if it is of this kind and namespace. A move changes UIDs, so none counts."""
        actual = self.api_version.rpartition("/")[0], self.kind, self.namespace
        return self.name if actual == (group, kind, namespace) else ""


class HostImage(Model):
    """What is written to a host's disk."""

    url: str = ""
    """Where the image is."""
    checksum: str = ""
    """Its checksum, or the URL of that."""
    checksum_type: str = ""
    """The algorithm of the checksum."""
    format: str = ""
    """The format of the image."""


class HostDeploy(Model):
    """A deploy step to run in place of writing an image."""

    method: str = ""
    """The name of the step."""


class Bmc(Model):
    """A host's management controller."""

    address: str = ""
    """Its URL."""
    credentials_name: str = ""
    """The Secret with its login."""


class HostSpec(Model):
    """The part of a host's spec that Tenure reads."""

    boot_mac_address: str = field(name="bootMACAddress", default="")
    """The MAC address that it boots from."""
    bmc: Bmc | None = None
    consumer_ref: Consumer | None = None
    image: HostImage | None = None
    custom_deploy: HostDeploy | None = None
    user_data: SecretName | None = None
    meta_data: SecretName | None = None
    network_data: SecretName | None = None
    online: bool = False
    """Whether it should have power."""
    externally_provisioned: bool = False
    """It runs a system that something else has installed."""
    disable_power_off: bool = False
    """It must never be switched off."""
    automated_cleaning_mode: str = "metadata"
    """Unless this is `disabled`, deprovisioning wipes the disks."""


class Nic(Model):
    """A network interface."""

    name: str = ""
    """Its name during inspection."""
    mac: str = ""
    """Its MAC address."""
    ip: str = ""
    """Its address during inspection."""


class Hardware(Model):
    """What inspection has found."""

    hostname: str = ""
    """The name that the host had then."""
    nics: tuple[Nic, ...] = ()
    """The network interfaces."""


class Provisioning(Model):
    """How far the operator has come with a host."""

    id: str | None = field(name="ID", default=None)
    """The host's ID in Ironic."""
    state: str | None = None
    """Such as `available`, `provisioned` or `deprovisioning`."""


class HostStatus(Model):
    """The part of a host's status that Tenure reads."""

    hardware: Hardware = Hardware()
    provisioning: Provisioning = Provisioning()
    powered_on: bool | None = None
    """Whether it has power."""
    operational_status: str | None = None
    """Such as `OK` or `error`."""
    error_message: str | None = None
    """Why the operator's last attempt failed."""


@resource(
    "metal3.io/v1alpha1",
    foreign=True,
    short_names=["bmh"],
    columns=[
        Column("State", ".status.provisioning.state"),
        Column("Consumer", ".spec.consumerRef.name"),
        Column("Powered", ".status.poweredOn", "boolean"),
    ],
)
class BareMetalHost(Resource):
    """A physical server."""

    spec: HostSpec = HostSpec()
    status: HostStatus = HostStatus()

    @property
    def state(self) -> str:
        return self.status.provisioning.state or ""

    @property
    def has_image(self) -> bool:
        """Removing the image, or the deploy step, deprovisions the host."""
        image, deploy = self.spec.image, self.spec.custom_deploy
        return bool((image and image.url) or (deploy and deploy.method))

    @property
    def is_in_use(self) -> bool:
        return self.has_image or self.state in ("provisioning", "provisioned", "deprovisioning")

    @property
    def machine(self) -> str:
        """The name of the Metal3Machine that the host names as its consumer, if any."""
        consumer = self.spec.consumer_ref
        return consumer.names(GROUP, "Metal3Machine", self.namespace) if consumer else ""

    @property
    def summary(self) -> str:
        """The host's state, and whatever keeps the operator from changing that."""
        annotations = self.metadata.annotations
        parts = [f"{self.ref} is {self.state}" if self.state else f"{self.ref} has no status yet"]
        parts += [f"has annotation {key}" for key in (HOST_PAUSED, DETACHED) if key in annotations]
        parts += [f"reports: {self.status.error_message}"] if self.status.error_message else []
        return ", and ".join(parts)


BY_MACHINE = Index(BareMetalHost, lambda host: [(host.namespace, host.machine)] if host.machine else [])


def consumer_patch(api_version: str, kind: str, namespace: str, name: str) -> dict[str, Any]:
    """A merge patch would keep the other keys of the last consumer, such as its `uid`."""
    named = {"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name}
    return named | dict.fromkeys(["uid", "resourceVersion", "fieldPath"])
