"""From a machine's spec to its server's. It is computed once; later changes never reach it."""

from __future__ import annotations

from typing import Any

from tenure import Failure, replace
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine_spec import CommonSpec, MachineSpec, ServerSpec, UserDataRef
from tenure.controllers.openstack.models.ports import FixedIP, Port, ServerPort
from tenure.controllers.openstack.models.references import Reference
from tenure.controllers.openstack.models.status import ResourceStatus


def server_spec(
    machine: MachineSpec,
    cluster: OpenStackCluster,
    group: ResourceStatus | None,
    zone: str,
    user_data: str = "",
) -> ServerSpec:
    """`group` is the cluster's managed security group for such a machine."""
    managed = (Reference(id=group.id),) if group and cluster.spec.managed_security_groups else ()
    ports = []
    for port in machine.ports or (Port(),):
        groups = (*(port.security_groups or managed), *machine.security_groups) if port.is_secured else ()
        placed = replace(_on_a_network(port, cluster), security_groups=groups)
        ports.append(ServerPort(**_fields(placed, Port.__struct_fields__)))
    common = _fields(machine, CommonSpec.__struct_fields__)
    common |= {"security_groups": (), "tags": tuple(dict.fromkeys([*machine.tags, *cluster.spec.tags]))}
    return ServerSpec(
        identity_ref=machine.identity_ref or cluster.spec.identity_ref,
        flavor=machine.flavor.filter.name if machine.flavor.filter else "",
        flavor_id=machine.flavor.id,
        ssh_key_name=machine.ssh_key_name,
        ports=tuple(ports),
        availability_zone=zone,
        user_data_ref=UserDataRef(name=user_data) if user_data else None,
        **common,
    )


def _on_a_network(port: Port, cluster: OpenStackCluster) -> Port:
    if port.network or any(address.subnet for address in port.fixed_ips):
        return port
    if cluster.status.network is None:
        raise Failure(
            "InvalidMachineSpec", f"a port names no network, and {cluster.ref} has none in its status"
        )
    subnets = (cluster.spec.primary_subnet,) if cluster.spec.primary_subnet else cluster.spec.subnets
    addresses = port.fixed_ips or tuple(FixedIP(subnet=subnet) for subnet in subnets)
    return replace(port, network=Reference(id=cluster.status.network.id), fixed_ips=addresses)


def _fields(model: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(model, name) for name in names}
