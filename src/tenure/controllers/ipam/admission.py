"""The admission rules for pools that depend on what is allocated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenure import Failure, Resource, Review, validates
from tenure.controllers.capi.ipam import GROUP, IPAddress
from tenure.controllers.ipam.claims import Pools
from tenure.controllers.ipam.incluster.models import Pool, PrefixPool
from tenure.controllers.ipam.incluster.usage import POOLS, allows, held_by
from tenure.controllers.ipam.infoblox.models import InfobloxIPPool
from tenure.controllers.ipam.netbox.models import NetBoxIPPool

SKIP_DELETE_CHECK = f"{GROUP}/skip-validate-delete-webhook"

_NAMED = 10


@validates(*POOLS.models.values(), reads=[IPAddress])
async def keep_addresses_allocatable(review: Review[Pool]) -> None:
    if review.old is None or review.new is None:
        return
    lengths = {pool.spec.block_length for pool in (review.old, review.new) if isinstance(pool, PrefixPool)}
    if len(lengths) > 1:
        raise Failure("Immutable", "spec.allocationPrefixLength cannot be changed")
    in_use = await _in_use(review, review.old)
    if outside := [address for address in in_use if not allows(review.new.layout, held_by(address))]:
        raise Failure("InUse", f"the new spec does not allow addresses that are in use: {_some(outside)}")


@validates(*POOLS.models.values(), InfobloxIPPool, NetBoxIPPool, reads=[IPAddress], deletes=True)
async def keep_pools_in_use(review: Review[Any]) -> None:
    pool = review.old
    if review.new or pool is None or pool.deleting or SKIP_DELETE_CHECK in pool.metadata.annotations:
        return
    if in_use := await _in_use(review, pool):
        raise Failure(
            "InUse",
            f"{pool.ref} has addresses in use ({_some(in_use)}); delete their claims first, "
            f"or annotate it with {SKIP_DELETE_CHECK} to have it wait for them",
        )


async def _in_use(review: Review[Any], pool: Resource) -> list[IPAddress]:
    pools = Pools(type(pool))
    return [
        found
        for found in await review.list(IPAddress, namespace=pool.namespace)
        if pools.ref(found) == pool.ref
    ]


def _some(addresses: Sequence[IPAddress]) -> str:
    named = ", ".join(address.spec.address for address in addresses[:_NAMED])
    return named + (f" and {len(addresses) - _NAMED} more" if len(addresses) > _NAMED else "")
