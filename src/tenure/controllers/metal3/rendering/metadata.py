"""Rendering metaData. Pure functions."""

from __future__ import annotations

from collections.abc import Callable

from tenure.controllers.metal3.models.fields import PoolRef
from tenure.controllers.metal3.models.foreign import Lease
from tenure.controllers.metal3.models.metadata_spec import MetaData
from tenure.controllers.metal3.rendering.inputs import Inputs, Leases

_Part = Callable[[Lease], str]


def metadata_pools(spec: MetaData, inputs: Inputs) -> list[PoolRef]:
    """The pools that `render_metadata` needs a lease from."""
    return [value[0] for value in _values(spec, inputs).values() if not isinstance(value, str)]


def render_metadata(spec: MetaData, inputs: Inputs, leases: Leases) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else value[1](leases[value[0].name])
        for key, value in _values(spec, inputs).items()
    }


def _values(spec: MetaData, inputs: Inputs) -> dict[str, str | tuple[PoolRef, _Part]]:
    """For each key, the text that wins, or the pool and the part of its lease."""
    values: dict[str, str | tuple[PoolRef, _Part]] = {}
    namespace = inputs.metal3_machine.namespace
    for nic in spec.from_host_interfaces:
        values[nic.key] = inputs.mac_of(nic.interface) if nic.interface else inputs.boot_mac()
    for entry in spec.ip_addresses_from_pool:
        values[entry.key] = entry.pool, lambda lease: lease.address
    for entry in spec.prefixes_from_pool:
        values[entry.key] = entry.pool, lambda lease: str(lease.prefix)
    for entry in spec.gateways_from_pool:
        values[entry.key] = entry.pool, lambda lease: lease.gateway or ""
    for entry in spec.dns_servers_from_pool:
        values[entry.key] = entry.pool, lambda lease: ",".join(lease.dns_servers)
    values |= {e.key: f"{e.prefix}{e.offset + inputs.index * (e.step or 1)}{e.suffix}" for e in spec.indexes}
    values |= {e.key: namespace for e in spec.namespaces}
    values |= {e.key: inputs.object(e.object).name for e in spec.object_names}
    values |= {e.key: inputs.object(e.object).metadata.labels.get(e.label, "") for e in spec.from_labels}
    for note in spec.from_annotations:
        values[note.key] = inputs.object(note.object).metadata.annotations.get(note.annotation, "")
    values |= {e.key: e.value for e in spec.strings}
    values["providerid"] = f"{namespace}/{inputs.host.name}/{inputs.metal3_machine.name}"
    return values
