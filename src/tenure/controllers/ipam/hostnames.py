"""The name under which a claim's address is entered in an outside system."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tenure import Context, Failure, OwnerReference, Problem, Resource, TenureError
from tenure.controllers.capi.addresses import quoted

BETWEEN_CLAIM_AND_MACHINE = [
    f"{plural}.infrastructure.cluster.x-k8s.io"
    for plural in (
        "metal3dataclaims",
        "metal3datas",
        "metal3machines",
        "proxmoxmachines",
        "vspheremachines",
        "vspherevms",
    )
]
HOSTNAME = "ipam.cluster.x-k8s.io/hostname"

_MAX_HOPS = 5
_LABEL = r"[a-z0-9_]([-a-z0-9_]{0,61}[a-z0-9_])?"
_DNS_NAME = re.compile(rf"{_LABEL}(\.{_LABEL})*", re.IGNORECASE | re.ASCII)


def stored_hostname(claim: Resource) -> str:
    return claim.metadata.annotations.get(HOSTNAME, "")


async def choose_hostname(claim: Resource, zone: str, ctx: Context) -> str:
    """The annotated name; else the claim's, or with a zone its Machine's in that zone."""
    if stored := stored_hostname(claim):
        return _checked(stored, zone)
    if not zone:
        return claim.name
    try:
        machine = await _machine(claim.metadata.owner_references, ctx, _MAX_HOPS, set())
    except TenureError as error:
        raise Failure("AllocationFailed", "cannot follow the claim's owners to its Machine") from error
    if machine is None:
        raise Failure(
            "AllocationFailed",
            f"no Machine owns the claim within {_MAX_HOPS} steps, so it has no name in zone {zone}; "
            f"give it one with the annotation {HOSTNAME}",
        )
    return _checked(f"{machine}.{zone}", zone)


def in_zone(hostname: str, zone: str) -> bool:
    return f".{hostname}".lower().endswith(f".{zone}".lower())


def zone_problems(zone: str) -> Iterator[Problem]:
    if zone and not _is_dns_name(zone):
        yield Problem(
            "spec.dnsZone", f"{quoted(zone)} is not a DNS name such as example.com, without a final dot"
        )


def _checked(hostname: str, zone: str) -> str:
    if zone and not (_is_dns_name(hostname) and in_zone(hostname, zone)):
        raise Failure(
            "AllocationFailed",
            f"{quoted(hostname)} is not a name in zone {zone}; set the annotation {HOSTNAME}",
        )
    return hostname


def _is_dns_name(text: str) -> bool:
    return len(text) <= 253 and _DNS_NAME.fullmatch(text) is not None


async def _machine(
    owners: tuple[OwnerReference, ...], ctx: Context, hops: int, seen: set[tuple[str, int]]
) -> str | None:
    """Depth first. Kinds such as VSphereMachine are tried early, as they lead there soonest."""
    for owner in owners:
        if (owner.group, owner.kind) == ("cluster.x-k8s.io", "Machine"):
            return owner.name
    for owner in sorted(owners, key=lambda owner: "Machine" not in owner.kind):
        if hops == 1 or (owner.uid, hops) in seen:
            continue
        seen.add((owner.uid, hops))
        found = await ctx.owner(owner)
        if found and (machine := await _machine(found.owner_references, ctx, hops - 1, seen)):
            return machine
    return None
