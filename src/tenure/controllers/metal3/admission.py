"""What the webhooks add to the rules of the models: defaults, and fields that cannot be changed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from tenure import ApiError, Problem, Resource, Review, defaults, replace, to_json, validates
from tenure.controllers.capi import ipam as capi
from tenure.controllers.metal3.addresses.tables import held_by, pool_of
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.models.pools import IPAddress, IPClaim, IPPool
from tenure.controllers.metal3.models.remediations import Metal3RemediationTemplate, Strategy

_API_PORT = 6443
_NAMED = 10


@defaults(Metal3Cluster)
def complete_the_cluster(cluster: Metal3Cluster) -> Metal3Cluster:
    endpoint = cluster.spec.control_plane_endpoint
    spec = replace(
        cluster.spec,
        control_plane_endpoint=endpoint and replace(endpoint, port=endpoint.port or _API_PORT),
        cloud_provider_enabled=bool(cluster.spec.cloud_provider_enabled),
    )
    return replace(cluster, spec=spec)


@defaults(Metal3RemediationTemplate)
def choose_to_reboot(template: Metal3RemediationTemplate) -> Metal3RemediationTemplate:
    pattern = template.spec.template
    spec = replace(pattern.spec, strategy=replace(pattern.spec.strategy or Strategy(), type="Reboot"))
    return replace(template, spec=replace(template.spec, template=replace(pattern, spec=spec)))


def _fixed(obj: Resource) -> Mapping[str, object]:
    match obj:
        case Metal3DataTemplate(spec=spec):
            return {"metaData": spec.meta_data, "networkData": spec.network_data}
        case Metal3DataClaim():
            return {"template": obj.spec.template}
        case Metal3Data():
            return {"index": obj.index, "template": obj.spec.template, "claim": obj.spec.claim}
        case IPPool():
            return {"namePrefix": obj.spec.name_prefix, "allocationStrategy": obj.spec.allocation_strategy}
        case IPClaim():
            return {"pool": obj.spec.pool.name}
        case IPAddress():
            return {"address": obj.spec.address, "pool": obj.spec.pool.name, "claim": obj.spec.claim.name}
    return {}


def _text(value: object) -> str:
    """Python takes `true` for `1`, but a bond parameter does not."""
    return json.dumps(to_json(value), sort_keys=True)


@validates(Metal3DataTemplate, Metal3DataClaim, Metal3Data, IPPool, IPClaim, IPAddress)
async def keep_fixed_fields(review: Review[Any]) -> list[Problem]:
    """For the data kinds, Tenure's CRDs enforce this too. Upstream's CRDs and v1beta1 do not."""
    if review.old is None or review.new is None:
        return []
    old, new = _fixed(review.old), _fixed(review.new)
    advice = "; roll out a new template" if isinstance(review.new, Metal3DataTemplate) else ""
    changed = [name for name in old if _text(old[name]) != _text(new[name])]
    return [Problem(f"spec.{name}", f"cannot be changed{advice}") for name in changed]


@validates(Metal3Machine)
async def keep_the_provider_id(review: Review[Metal3Machine]) -> list[Problem]:
    """A manifest that lacks the ID may replace the object: the ID is then taken from the Node again."""
    ids = {machine.spec.provider_id for machine in (review.old, review.new) if machine} - {""}
    return [Problem("spec.providerID", "cannot be changed; replace the Machine")] if len(ids) > 1 else []


@validates(IPPool, reads=[IPAddress, capi.IPAddress])
async def keep_addresses_in_their_pool(review: Review[IPPool]) -> list[Problem]:
    old, new = review.old, review.new
    if old is None or new is None or old.spec.pools == new.spec.pools:
        return []
    addresses: list[IPAddress | capi.IPAddress] = [*await review.list(IPAddress, namespace=old.namespace)]
    try:
        addresses += await review.list(capi.IPAddress, namespace=old.namespace)
    except ApiError as error:
        if error.code != 404:  # Cluster API's CRD need not be installed.
            raise
    before, after = old.layout, new.layout
    excluded = [
        address.spec.address
        for address in addresses
        if pool_of(address) == old.ref and (held := held_by(address))
        if before.run_with(held.start) and not after.run_with(held.start)
    ]
    named = ", ".join(excluded[:_NAMED]) + (
        f" and {len(excluded) - _NAMED} more" if excluded[_NAMED:] else ""
    )
    return [Problem("spec.pools", f"leaves out addresses that are in use: {named}")] if excluded else []
