"""The rules for machines and servers that a schema cannot express, and the changes that they allow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenure import Model, Problem, is_marker, replace, to_json
from tenure.controllers.openstack.models.machine_spec import CommonSpec, MachineSpec, ServerSpec
from tenure.controllers.openstack.models.ports import Port
from tenure.controllers.openstack.models.references import ONE_OF
from tenure.controllers.openstack.models.spec import IdentityRef

_OWN_PORT_FIELDS = ("name", "description", "network_id", "project_id", "tenant_id")


def of_machine(spec: MachineSpec, path: str = "spec") -> Iterator[Problem]:
    if bool(spec.flavor.id) == bool(spec.flavor.filter and spec.flavor.filter.name):
        yield Problem(f"{path}.flavor", "needs exactly one of id and filter.name")
    yield from _common(spec, path)
    yield from _ports(spec.ports, path)


def of_server(spec: ServerSpec) -> Iterator[Problem]:
    if not (spec.flavor or spec.flavor_id):
        yield Problem("spec", "needs flavor or flavorID")
    if not spec.ports:
        yield Problem("spec.ports", "needs at least one port")
    for i, port in enumerate(spec.ports):
        if not (port.network or any(address.subnet for address in port.fixed_ips)):
            yield Problem(f"spec.ports[{i}]", "needs a network, or a subnet in fixedIPs")
    yield from _common(spec, "spec")
    yield from _ports(spec.ports, "spec")


def _common(spec: CommonSpec, path: str) -> Iterator[Problem]:
    image, group = spec.image, spec.server_group
    ways = image.id, image.filter and (image.filter.name or image.filter.tags), image.image_ref
    if sum(map(bool, ways)) != 1 or (image.image_ref and not image.image_ref.name):
        yield Problem(
            f"{path}.image", "needs exactly one of id, filter and imageRef, which must not be empty"
        )
    if group and bool(group.id) == bool(group.filter and group.filter.name):
        yield Problem(f"{path}.serverGroup", "needs exactly one of id and filter.name")
    volumes: dict[str, Any] = {"rootVolume": spec.root_volume}
    for i, device in enumerate(spec.additional_block_devices):
        volumes[f"additionalBlockDevices[{i}].storage.volume"] = device.storage.volume
        if device.name == "root":
            yield Problem(
                f"{path}.additionalBlockDevices[{i}].name", "cannot be root, which is the boot disk"
            )
    for name, volume in volumes.items():
        if (zone := volume and volume.availability_zone) and (zone.source == "Name") != bool(zone.name):
            yield Problem(f"{path}.{name}.availabilityZone", "needs a name, unless `from` is Machine")
    for i, hint in enumerate(spec.scheduler_hint_additional_properties):
        value = hint.value
        if value.chosen is None or [value.bool, value.number, value.string].count(None) != 2:
            field = f"{path}.schedulerHintAdditionalProperties[{i}].value"
            yield Problem(field, f"needs {value.type.lower()} and no other value")
    if spec.floating_ip_pool_ref and not spec.floating_ip_pool_ref.api_group:
        yield Problem(f"{path}.floatingIPPoolRef.apiGroup", "is required")
    for i, reference in enumerate(spec.security_groups):
        if (reference.id is None) == (reference.filter is None):
            yield Problem(f"{path}.securityGroups[{i}]", ONE_OF)
    if any(map(is_marker, spec.tags)):
        yield Problem(f"{path}.tags", "must not have one of Tenure's markers")


def _ports(ports: tuple[Port, ...], path: str) -> Iterator[Problem]:
    names = [port.name_on("", i) for i, port in enumerate(ports)]
    for i, port in enumerate(ports):
        at = f"{path}.ports[{i}]"
        if port.security_groups and not port.is_secured:
            yield Problem(f"{at}.securityGroups", "cannot be set without port security")
        if (first := names.index(names[i])) < i:
            yield Problem(f"{at}.nameSuffix", f"gives the same name as that of ports[{first}]")
        references: dict[str, Any] = {"network": port.network}
        references |= {f"fixedIPs[{n}].subnet": each.subnet for n, each in enumerate(port.fixed_ips)}
        references |= {f"securityGroups[{n}]": each for n, each in enumerate(port.security_groups)}
        for name, reference in references.items():
            if reference and (reference.id is None) == (reference.filter is None):
                yield Problem(f"{at}.{name}", ONE_OF)
        if any(map(is_marker, port.tags)):
            yield Problem(f"{at}.tags", "must not have one of Tenure's markers")
        for n, value in enumerate(port.value_specs):
            if value.key in _OWN_PORT_FIELDS:
                yield Problem(
                    f"{at}.valueSpecs[{n}].key", f"cannot be {value.key}, by which the port is found"
                )


def fixed_in_template(spec: MachineSpec) -> MachineSpec:
    """Without what may change."""
    return replace(spec, ports=tuple(replace(port, allowed_address_pairs=()) for port in spec.ports))


def fixed_in_machine(spec: MachineSpec) -> MachineSpec:
    identity = fixed_in_identity(spec.identity_ref) if spec.identity_ref else None
    region = identity if identity and identity.region else None
    return replace(fixed_in_template(spec), provider_id="", identity_ref=region)


def fixed_in_identity(identity: IdentityRef) -> IdentityRef:
    return IdentityRef(name="", cloud_name="", region=identity.region)


def changes(old: Model, new: Model, path: str, advice: str) -> list[Problem]:
    before, after = to_json(old), to_json(new)
    changed = (key for key in sorted(before.keys() | after.keys()) if before.get(key) != after.get(key))
    return [Problem(f"{path}.{key}", f"cannot be changed; {advice}") for key in changed]
