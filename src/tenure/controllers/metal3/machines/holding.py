"""Which host is a machine's, going by its ledger, its annotation and the hosts' `consumerRef`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from tenure import Context, Failure, Handle, Inherited
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.metal3.machines import reuse
from tenure.controllers.metal3.machines.changes import Tenancy
from tenure.controllers.metal3.machines.driver import SLOT, Hosts
from tenure.controllers.metal3.models.hosts import BY_MACHINE, BareMetalHost
from tenure.controllers.metal3.models.machines import HOST, Metal3Machine

_ADVICE = "It is not repaired, and no other host is taken; replace the Machine"


@dataclasses.dataclass(frozen=True)
class Has:
    """The host names the machine, or a claim on this version of it may still land."""

    host: BareMetalHost


@dataclasses.dataclass(frozen=True)
class Needs:
    """The machine has no host, and no claim of its own can still land."""


@dataclasses.dataclass(frozen=True)
class StartsOver:
    """The host went before it was offered an image, so nothing is lost by taking another."""

    why: str


Holding = Has | Needs | StartsOver


async def holding_of(machine: Metal3Machine, tenancy: Tenancy | None, ctx: Context) -> Holding:
    """Raises a Failure if the machine's host is lost."""
    naming_it = await ctx.list(BY_MACHINE, (machine.namespace, machine.name))
    was_provisioned = bool(machine.spec.provider_id or machine.status.provisioned)
    if tenancy and (ctx.origin(SLOT) or tenancy.had_image):
        for extra in (host for host in naming_it if host.name != tenancy.host):
            note = f"{extra.ref} names this machine too, and is left alone; remove its spec.consumerRef"
            ctx.event("SecondHost", note, warning=True)
        host = await ctx.get(BareMetalHost, tenancy.host)
        untouched = not (was_provisioned or tenancy.offered_to or tenancy.had_image)
        if untouched and (host is None or host.machine != machine.name):
            return StartsOver(_loss(machine, tenancy.host, host))
        return _still_has(machine, tenancy.host, host)
    if tenancy:
        host = await ctx.consult("read the host", Hosts, tenancy, _read_live)
        if host and (host.machine == machine.name or host.metadata.resource_version == tenancy.version):
            return _still_has(machine, host.name, host) if host.machine == machine.name else Has(host)
    if name := _agreed_host(machine, naming_it):
        return _still_has(machine, name, await ctx.get(BareMetalHost, name))
    if was_provisioned:
        raise Failure(
            "HostLost", f"the machine has been provisioned, but no host names it. {_ADVICE}", permanent=True
        )
    return Needs()


async def inherit(machine: Metal3Machine, ctx: Context) -> list[Inherited]:
    """Takes over the host that upstream has claimed. Nothing is written to it."""
    name = _agreed_host(machine, await ctx.list(BY_MACHINE, (machine.namespace, machine.name)))
    if not name:
        return []
    host, reservation = await ctx.get(BareMetalHost, name), await reuse.reservation(machine, ctx)
    # Upstream keeps no record of the image, so only a host that is plainly waiting for it counts as unused.
    is_unused = (
        host and host.machine == machine.name and host.state in ("available", "ready") and not host.has_image
    )
    labels = {
        **(host.metadata.labels if host and host.machine == machine.name else {}),
        **machine.metadata.labels,
    }
    tenancy = Tenancy(
        machine=machine.name,
        host=name,
        cluster=labels.get(CLUSTER_NAME, ""),
        had_image=bool(not is_unused or machine.spec.provider_id or machine.status.provisioned),
        cleaning=machine.spec.automated_cleaning_mode or "",
        reserve_for=reservation.label if reservation else "",
    )
    return [Inherited(SLOT, Hosts, tenancy, name)]


def _agreed_host(machine: Metal3Machine, naming_it: Sequence[BareMetalHost]) -> str:
    """For a machine without a record: the one host that its annotation or a `consumerRef` names."""
    names = {host.name for host in naming_it} | {machine.annotated_host} - {""}
    if len(names) > 1:
        annotated = (
            f"annotation {HOST} names {machine.annotated_host}, and " if machine.annotated_host else ""
        )
        raise Failure(
            "HostsDisagree",
            f"{annotated}the machine is the consumer of {', '.join(host.name for host in naming_it)}; "
            "no host is changed until the annotation and spec.consumerRef agree on one",
            permanent=True,
        )
    return next(iter(names), "")


def _still_has(machine: Metal3Machine, name: str, host: BareMetalHost | None) -> Has:
    if host is None or host.machine != machine.name or host.deleting:
        raise Failure("HostLost", f"{_loss(machine, name, host)}. {_ADVICE}", permanent=True)
    return Has(host)


def _loss(machine: Metal3Machine, name: str, host: BareMetalHost | None) -> str:
    if host is None:
        return f"its host {machine.namespace}/{name} does not exist"
    if host.machine == machine.name:
        return f"{host.ref} is being deleted"
    consumer = host.spec.consumer_ref
    return f"{host.ref} now has " + (
        f"the consumer {consumer.kind} {consumer.name}" if consumer else "no consumer"
    )


def emptied(host: BareMetalHost) -> Failure:
    return Failure(
        "HostEmptied",
        f"{host.ref} has lost its image, and its bootstrap data may be spent. {_ADVICE}",
        permanent=True,
    )


async def _read_live(at: Handle[Tenancy]) -> BareMetalHost | None:
    return await at.get(BareMetalHost, at.site.host, live=True)
