"""What documents are rendered from."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping

from tenure import Failure, Resource
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.fields import Annotation, PoolRef, Source
from tenure.controllers.metal3.models.foreign import LeasedAddress, Metal3Machine
from tenure.controllers.metal3.models.hosts import BareMetalHost

Leases = Mapping[str, LeasedAddress]
"""By the name of the pool."""


class BadInput(Failure):
    """The objects that were read cannot be rendered. A change to any of them brings another try."""

    def __init__(self, message: str) -> None:
        super().__init__("BadInput", message, permanent=True)


@dataclasses.dataclass(frozen=True)
class Inputs:
    index: int
    machine: Machine
    metal3_machine: Metal3Machine
    host: BareMetalHost

    def object(self, source: Source) -> Resource:
        objects = {"machine": self.machine, "metal3machine": self.metal3_machine, "baremetalhost": self.host}
        return objects[source]

    def annotation(self, source: Annotation) -> str:
        """The value of an annotation that must be there."""
        obj = self.object(source.object)
        if value := obj.metadata.annotations.get(source.annotation):
            return value
        raise BadInput(f"annotation {source.annotation} of {obj.ref} is missing or empty")

    def mac_of(self, interface: str) -> str:
        nics = self.host.status.hardware.nics
        for nic in nics:
            if nic.name == interface:
                return nic.mac
        known = f"it has {', '.join(nic.name for nic in nics)}" if nics else "its status lists none yet"
        raise BadInput(f'{self.host.ref} has no NIC "{interface}"; {known}')

    def boot_mac(self) -> str:
        if not self.host.spec.boot_mac_address:
            raise BadInput(f"{self.host.ref} has no spec.bootMACAddress")
        return self.host.spec.boot_mac_address


def distinct_pools(pools: Iterable[PoolRef]) -> list[PoolRef]:
    """Each pool once. Claims are named after the pool's name alone, so that must tell them apart."""
    by_name: dict[str, PoolRef] = {}
    for pool in pools:
        if (first := by_name.setdefault(pool.name, pool)) != pool:
            raise BadInput(
                f'pool "{pool.name}" is named both as {first.kind}.{first.api_group} and as '
                f"{pool.kind}.{pool.api_group}; a bare name means a Metal3 IPPool"
            )
    return list(by_name.values())
