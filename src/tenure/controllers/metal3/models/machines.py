"""Metal3Machine and its template."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from tenure import Column, Model, Problem, Resource, Schema, field, resource
from tenure.controllers.metal3.models import v1beta1
from tenure.controllers.metal3.models.contract import COLUMNS, CONTRACT_LABELS, ContractStatus, TemplateMeta
from tenure.controllers.metal3.models.fields import Text
from tenure.controllers.metal3.models.host_selector import HostSelector
from tenure.controllers.metal3.models.kinds import GROUP, Reference, SecretName

HOST = "metal3.io/BareMetalHost"
"""On a Metal3Machine: `<namespace>/<name>` of its host."""
DELETION_POLICY = "tenure.dev/deletion-policy"
MOST_ADDRESSES = 32

_MOVED_FROM = "tenure.dev/moved-from"
_URL = re.compile(r"[A-Za-z][-+.A-Za-z0-9]*://\S+")


class Image(Model):
    """What is written to the host's disk. A later change does not reach a host that has it."""

    url: Text
    """Where the image is."""
    checksum: Annotated[str, Schema(max_length=512)] = ""
    """Its checksum, or the URL of that. A live ISO needs none, and an oci:// image takes none."""
    checksum_type: Literal["md5", "sha256", "sha512"] | None = None
    """The algorithm of the checksum."""
    disk_format: Literal["raw", "qcow2", "vdi", "vmdk", "live-iso"] | None = None
    """The format of the image."""

    def problems(self, where: str) -> Iterator[Problem]:
        if not _URL.fullmatch(self.url):
            yield Problem(f"{where}.url", "must be a URL, such as http://images.example.com/node.qcow2")
        elif self.url.lower().startswith("oci://"):
            if self.checksum or self.checksum_type:
                yield Problem(f"{where}.checksum", "an oci:// image takes no checksum and no checksumType")
        elif not self.checksum and self.disk_format != "live-iso":
            yield Problem(f"{where}.checksum", "is required, except for a live-iso or an oci:// image")


class CustomDeploy(Model):
    """A deploy step of the ramdisk to run in place of writing an image."""

    method: Text
    """The name of the step."""


class MachineSpec(Model):
    """Which host to take, and what to put on it."""

    provider_id: Text = field(name="providerID", default="")
    """The ID of its Node. Tenure sets it, and it cannot be changed."""
    image: Image | None = None
    custom_deploy: CustomDeploy | None = None
    host_selector: HostSelector | None = None
    data_template: Reference | None = None
    """The Metal3DataTemplate that renders its metaData and networkData."""
    user_data: SecretName | None = None
    """Has no effect while the Machine has a bootstrap Secret."""
    meta_data: SecretName | None = None
    """A Secret to use in place of the rendered metaData."""
    network_data: SecretName | None = None
    """A Secret to use in place of the rendered networkData."""
    automated_cleaning_mode: Literal["metadata", "disabled"] | None = None
    """Whether deprovisioning wipes the host's disks. By default the host's own setting holds."""
    failure_domain: Annotated[str, Schema(min_length=1, max_length=256)] = ""
    """The domain whose hosts are preferred. Tenure copies it from the Machine."""

    def problems(self, where: str) -> Iterator[Problem]:
        if self.image and not self.custom_deploy:
            yield from self.image.problems(f"{where}.image")
        elif not self.custom_deploy:
            yield Problem(f"{where}.image", "is required, unless customDeploy is set")
        if self.host_selector:
            yield from self.host_selector.problems(f"{where}.hostSelector")


class Address(Model):
    """An address or name of a machine."""

    type: Literal["Hostname", "ExternalIP", "InternalIP", "ExternalDNS", "InternalDNS"]
    """What it is."""
    address: Annotated[str, Schema(min_length=1, max_length=256)]
    """The address or name."""


class MachineStatus(ContractStatus):
    """How far the machine has come."""

    addresses: Annotated[tuple[Address, ...], Schema(min_items=1, max_items=MOST_ADDRESSES)] = ()
    """What the host had when it was inspected."""
    rendered_data: Reference | None = None
    """Its Metal3Data."""
    user_data: SecretName | None = None
    """The Secret with its user data."""
    meta_data: SecretName | None = None
    """The Secret with its metaData."""
    network_data: SecretName | None = None
    """The Secret with its networkData."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3m", "m3machine", "m3machines", "metal3m", "metal3machine"],
    categories=["cluster-api"],
    columns=[
        *COLUMNS,
        Column("Host", ".metadata.annotations.metal3\\.io/BareMetalHost"),
        Column("ProviderID", ".spec.providerID", wide=True),
    ],
    labels=CONTRACT_LABELS,
    older=[v1beta1.MACHINE],
)
class Metal3Machine(Resource):
    """The bare-metal side of a Machine: one host, provisioned once."""

    spec: MachineSpec = MachineSpec()
    status: MachineStatus = MachineStatus()

    @property
    def annotated_host(self) -> str:
        """The annotation's namespace is ignored: a machine never reaches into another namespace."""
        return self.metadata.annotations.get(HOST, "").rpartition("/")[2]

    @property
    def keeps_its_host(self) -> bool:
        """Whether a person has said that deleting the machine must not deprovision the host."""
        return self.metadata.annotations.get(DELETION_POLICY, "delete") != "delete"

    def problems(self) -> Iterator[Problem]:
        spec = self.spec
        yield from spec.problems("spec")
        if _MOVED_FROM in self.metadata.annotations:
            yield Problem(
                f"metadata.annotations[{_MOVED_FROM}]",
                "a Metal3Machine cannot be renamed, since its name is part of its Node's providerID",
            )
        references: dict[str, Reference | SecretName | None] = {
            "dataTemplate": spec.data_template,
            "userData": spec.user_data,
            "metaData": spec.meta_data,
            "networkData": spec.network_data,
        }
        for name, reference in references.items():
            if self.namespace and reference and reference.namespace not in ("", self.namespace):
                yield Problem(
                    f"spec.{name}.namespace", f"must be empty or {self.namespace}, the machine's own"
                )


class MachinePattern(Model):
    """What each Metal3Machine starts as."""

    metadata: TemplateMeta | None = None
    spec: MachineSpec


class MachineTemplateSpec(Model):
    """The pattern, and what becomes of its machines' hosts."""

    template: MachinePattern
    node_reuse: bool = False
    """Reserves a released host for the next machine of the same MachineDeployment or control plane."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3mt", "m3machinetemplate", "m3machinetemplates", "metal3mt", "metal3machinetemplate"],
    categories=["cluster-api"],
    labels=CONTRACT_LABELS,
    older=[v1beta1.MACHINE_TEMPLATE],
)
class Metal3MachineTemplate(Resource):
    """The pattern for the Metal3Machines of a MachineDeployment or a control plane."""

    spec: MachineTemplateSpec

    def problems(self) -> Iterator[Problem]:
        return self.spec.template.spec.problems("spec.template.spec")
