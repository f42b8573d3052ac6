"""The specs of a machine and of its server."""

from __future__ import annotations

import builtins
from typing import Annotated, Literal

from tenure import Model, Schema, field
from tenure.controllers.openstack.models.ports import Port, ServerPort
from tenure.controllers.openstack.models.references import Reference, Text, Words
from tenure.controllers.openstack.models.spec import IdentityRef

_Size = Annotated[int, Schema(minimum=1, format="int32")]
_Short = Annotated[str, Schema(min_length=1, max_length=255)]
_BY_NAME = Schema(list_type="map", list_map_keys=("name",))


class NameFilter(Model):
    """Selects by name."""

    name: str = ""
    """The exact name."""


class ByName(Model):
    """An existing resource, by ID or by name."""

    id: str = ""
    """Its ID."""
    filter: NameFilter | None = None


class ImageFilter(NameFilter):
    """Must match exactly one image."""

    tags: Words = ()
    """It has all of these tags."""


class LocalRef(Model):
    """An object in the same namespace."""

    name: str = ""
    """Its name."""


class ImageSource(Model):
    """The image to boot, named in exactly one way."""

    id: Annotated[str, Schema(format="uuid")] | None = None
    """Its ID."""
    filter: ImageFilter | None = None
    image_ref: LocalRef | None = None
    """An Image of the OpenStack Resource Controller."""


class VolumeZone(Model):
    """The availability zone of a volume."""

    source: Literal["Name", "Machine"] = field(default="Name", name="from")
    """Whether it is named here, or is the machine's."""
    name: Annotated[str, Schema(min_length=1, pattern="^[^ ]+$")] | None = None
    """The zone."""


class VolumeSettings(Model):
    """Where Cinder puts a volume."""

    type: str = ""
    """The volume type; by default Cinder's."""
    availability_zone: VolumeZone | None = None
    """By default Cinder chooses, whatever the machine's zone."""


class RootVolume(VolumeSettings):
    """A volume to boot from, in place of the flavor's disk."""

    size_gib: _Size = field(name="sizeGiB")
    """Its size."""


class Storage(Model):
    """What holds a disk."""

    type: Literal["Local", "Volume"]
    """The hypervisor's ephemeral storage, or a Cinder volume."""
    volume: VolumeSettings | None = None


class BlockDevice(Model):
    """A further disk. It is deleted with the server."""

    name: Text
    """The device's tag, and the end of its volume's name."""
    size_gib: _Size = field(name="sizeGiB")
    """Its size."""
    storage: Storage


class MetadataItem(Model):
    """An entry of the server's metadata."""

    key: _Short
    """Its key."""
    value: _Short
    """Its value."""


class HintValue(Model):
    """The value of a hint. Set the one field that `type` names."""

    type: Literal["Bool", "String", "Number"]
    """Its type in JSON."""
    bool: builtins.bool | None = None
    """For Bool."""
    number: Annotated[int, Schema(format="int32")] | None = None
    """For Number."""
    string: _Short | None = None
    """For String."""

    @property
    def chosen(self) -> object:
        return getattr(self, self.type.lower())


class Hint(Model):
    """A hint for Nova's scheduler."""

    name: Text
    """Its name."""
    value: HintValue


class TypedRef(Model):
    """A pool of any IPAM provider, whose addresses are floating IPs."""

    api_group: str = ""
    """Its API group."""
    kind: str
    """Its kind."""
    name: str
    """Its name."""


class CommonSpec(Model):
    """What machines and servers share."""

    image: ImageSource
    security_groups: tuple[Reference, ...] = ()
    """For the ports. A filter adds all its matches."""
    trunk: bool | None = None
    """Whether each port is the parent of a trunk."""
    tags: Words = ()
    """For the server, its ports and its trunks."""
    server_metadata: Annotated[tuple[MetadataItem, ...], Schema(list_type="map", list_map_keys=("key",))] = ()
    """The server's metadata."""
    config_drive: bool | None = None
    """Gives the server its metadata on a disk."""
    root_volume: RootVolume | None = None
    additional_block_devices: Annotated[tuple[BlockDevice, ...], _BY_NAME] = ()
    """Further disks."""
    server_group: ByName | None = None
    """An existing server group."""
    scheduler_hint_additional_properties: Annotated[tuple[Hint, ...], _BY_NAME] = ()
    """Further hints for Nova's scheduler."""
    floating_ip_pool_ref: TypedRef | None = field(default=None, name="floatingIPPoolRef")


class MachineSpec(CommonSpec):
    """The server that a Machine runs on."""

    flavor: ByName
    """The size of the server."""
    provider_id: str = field(default="", name="providerID")
    """Set by the controller, to the same value as on the Node."""
    identity_ref: IdentityRef | None = None
    """By default the cluster's."""
    ssh_key_name: str = ""
    """A key pair of Nova."""
    ports: tuple[Port, ...] = ()
    """By default one, on the cluster's network."""


class UserDataRef(Model):
    """The Secret whose key `value` has the user data."""

    name: str = ""
    """Its name."""


class ServerSpec(CommonSpec):
    """A server with its ports and disks."""

    identity_ref: IdentityRef
    flavor: str = ""
    """The name of the flavor."""
    flavor_id: str = field(default="", name="flavorID")
    """The ID of the flavor. It takes precedence."""
    ssh_key_name: str
    """A key pair of Nova; empty for none."""
    ports: tuple[ServerPort, ...]
    """Its network interfaces, in order."""
    availability_zone: str = ""
    """By default Nova chooses."""
    user_data_ref: UserDataRef | None = None
