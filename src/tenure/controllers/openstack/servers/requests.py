"""What a server's spec asks of Neutron, Cinder and Nova. Pure functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.servers import ServerWant
from tenure.controllers.openstack.models.machine import OpenStackServer, Resolved
from tenure.controllers.openstack.models.machine_spec import ServerSpec, VolumeSettings
from tenure.controllers.openstack.models.ports import AddressPair, BindingProfile, ResolvedPort

SERVER, PORT, TRUNK, ROOT = "server", "port-{}", "trunk-{}", "root-volume"


class Disk(NamedTuple):
    slot: str
    name: str
    description: str
    size: int
    settings: VolumeSettings


def disks_of(server: OpenStackServer) -> list[Disk]:
    """The disks that are Cinder's volumes."""
    name, root = server.name, server.spec.root_volume
    disks = [Disk(ROOT, f"{name}-root", f"Root volume for {name}", root.size_gib, root)] if root else []
    for i, device in enumerate(server.spec.additional_block_devices):
        if device.storage.type == "Volume":
            about = f"{name}-{device.name}", f"Additional block device for {name}"
            disks.append(
                Disk(_slot_of(i), *about, device.size_gib, device.storage.volume or VolumeSettings())
            )
    return disks


def has_trunk(spec: ServerSpec, index: int) -> bool:
    own = spec.ports[index].trunk
    return bool(spec.trunk if own is None else own)


def port_want(port: ResolvedPort) -> Want:
    profile = port.profile or BindingProfile()
    fields = {
        "description": port.description,
        "network_id": port.network_id,
        "fixed_ips": [
            _given({"subnet_id": each.subnet, "ip_address": each.ip_address}) for each in port.fixed_ips
        ],
        "security_groups": list(port.security_groups),
        "admin_state_up": port.admin_state_up,
        "mac_address": port.mac_address,
        "propagate_uplink_status": port.propagate_uplink_status,
        "port_security_enabled": port.enable_port_security,
        "allowed_address_pairs": []
        if port.enable_port_security is False
        else pairs(port.allowed_address_pairs),
        "binding:host_id": port.host_id,
        "binding:vnic_type": port.vnic_type,
        "binding:profile": {"capabilities": ["switchdev"]} if profile.ovs_hw_offload else None,
        "trusted": profile.trusted_vf or None,
    }
    return Want(tags=port.tags, fields=_given(fields) | {each.key: each.value for each in port.value_specs})


def pairs(wanted: Sequence[AddressPair]) -> list[Record]:
    return [_given({"ip_address": pair.ip_address, "mac_address": pair.mac_address}) for pair in wanted]


def volume_want(disk: Disk, spec: ServerSpec, resolved: Resolved) -> Want:
    zone = disk.settings.availability_zone
    fields = {
        "description": disk.description,
        "size": disk.size,
        "volume_type": disk.settings.type,
        "availability_zone": zone and (spec.availability_zone if zone.source == "Machine" else zone.name),
        "imageRef": resolved.image_id if disk.slot == ROOT else None,
    }
    return Want(fields=_given(fields))


def server_want(
    spec: ServerSpec, resolved: Resolved, ports: Sequence[Record], volumes: Mapping[str, Record]
) -> ServerWant:
    """`volumes` are by slot."""

    def source(slot: str) -> Record:
        return {"source_type": "volume", "destination_type": "volume", "uuid": volumes[slot]["id"]}

    image = {"source_type": "image", "destination_type": "local", "uuid": resolved.image_id}
    devices = [(source(ROOT) if spec.root_volume else image) | {"boot_index": 0}]
    for i, device in enumerate(spec.additional_block_devices):
        blank = {"source_type": "blank", "destination_type": "local", "volume_size": device.size_gib}
        disk = source(_slot_of(i)) if device.storage.type == "Volume" else blank
        devices.append(disk | {"boot_index": -1, "tag": device.name})
    fields = {
        "flavorRef": resolved.flavor_id,
        "imageRef": None if spec.root_volume else resolved.image_id,
        "networks": [{"port": port["id"]} for port in ports],
        "availability_zone": spec.availability_zone,
        "key_name": spec.ssh_key_name,
        "metadata": {item.key: item.value for item in spec.server_metadata},
        "config_drive": bool(spec.config_drive),
        "block_device_mapping_v2": [device | {"delete_on_termination": True} for device in devices],
    }
    hints = {hint.name: hint.value.chosen for hint in spec.scheduler_hint_additional_properties}
    shared = any(volume.get("multiattach") for volume in volumes.values())
    return ServerWant(
        tags=spec.tags,
        fields=_given(fields),
        hints=_given({"group": resolved.server_group_id}) | hints,
        user_data_secret=spec.user_data_ref.name if spec.user_data_ref else "",
        microversion=compute.MULTIATTACH if shared else compute.MICROVERSION,
    )


def _slot_of(device: int) -> str:
    return f"volume-{device}"


def _given(fields: Mapping[str, object]) -> Record:
    """Without what is unset. An empty list of groups, say, would mean none instead of the default."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
