"""The driver of hosts. Its resource is a machine's tenancy of a host, which `consumerRef` proves.

It never creates or deletes a BareMetalHost. Every write is to the version that was read, and all but the
claim are to a host that names the machine.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from tenure import (
    Absent,
    Driver,
    Failure,
    Fix,
    Handle,
    Present,
    Refused,
    Seen,
    Unmarked,
    Wait,
    to_json,
)
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.metal3.machines import changes, credentials, reuse, templates
from tenure.controllers.metal3.machines.changes import Patch, Tenancy, Wanted
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine

SLOT = "host"


class Hosts(Driver[Tenancy, Wanted, BareMetalHost]):
    name = "Metal3Hosts"
    identity = Unmarked(settles_within=60)  # The API server gives up on a request after a minute.
    stateful = True

    def __init__(self, *, fast_track: bool) -> None:
        self._fast_track = fast_track

    def same_place(self, recorded: Tenancy, site: Tenancy) -> bool:
        """The rest is a record that grows. Once the claim has succeeded, `at.id` names the host."""
        return recorded.machine == site.machine

    def backend(self, site: Tenancy) -> str:
        """Claims at one backend are sent one at a time."""
        return site.host

    async def find(self, at: Handle[Tenancy]) -> Seen[BareMetalHost]:
        name, is_new = at.id or at.site.host, not (at.id or at.token)
        host = await at.get(BareMetalHost, name)
        if not is_new and (host is None or host.machine != at.owner.name):
            host = await at.get(BareMetalHost, name, live=True)
        if host is None or host.machine != at.owner.name:
            return Absent()
        if is_new and not host.has_image:
            return Absent()  # It holds nothing yet, so it is claimed anew and not adopted.
        if at.deleting and not await self._deprovisioning(at, host):
            _wait_until_deprovisioned(host, at.site)
        return Present(host.name, host, marker=None)

    async def create(self, at: Handle[Tenancy], want: Wanted) -> str:
        with Refused.if_nothing_changed(f"cannot claim {want.chosen.ref}"):
            return (await at.patch(want.chosen, changes.claiming(want.chosen, at.site))).name

    def fixes(self, at: Handle[Tenancy], want: Wanted, found: BareMetalHost) -> Iterator[Fix]:
        if patch := changes.upkeep(found, at.site, want):
            differences = list(changes.differences(to_json(found), patch))
            yield Fix(differences, functools.partial(at.patch, found, patch))

    async def delete(self, at: Handle[Tenancy], found: BareMetalHost) -> None:
        """Takes two calls: one has the operator deprovision the host, and the next gives the host back."""
        if patch := await self._deprovisioning(at, found):
            found = await at.patch(found, patch)
            if not changes.is_deprovisioned(found, at.site):
                return
        _wait_until_deprovisioned(found, at.site)
        release = changes.releasing(found, at.site, await _reserve_for(at))
        await credentials.unlabel_if_last(found, at)
        await at.patch(found, release)
        await credentials.unlabel_if_last(found, at)  # Another host may have been released just now.

    async def _deprovisioning(self, at: Handle[Tenancy], host: BareMetalHost) -> Patch:
        cleaning = at.site.cleaning
        if machine := await _machine(at):
            own, stated = machine.spec.automated_cleaning_mode, await templates.cleaning_mode(machine, at)
            # One of the two was changed just before the deletion. Only wiping cannot be undone.
            cleaning = "disabled" if own == "disabled" else stated or own or cleaning
        return changes.deprovisioning(host, at.site, cleaning, fast_track=self._fast_track)


def _wait_until_deprovisioned(host: BareMetalHost, tenancy: Tenancy) -> None:
    if not changes.is_deprovisioned(host, tenancy):
        raise Wait("Deprovisioning", f"waiting for the host to be deprovisioned: {host.summary}", seconds=60)


async def _machine(at: Handle[Tenancy]) -> Metal3Machine | None:
    try:
        return await at.get(Metal3Machine, at.owner.name)
    except Failure:
        return None  # It cannot be decoded, so the record has to do.


async def _reserve_for(at: Handle[Tenancy]) -> str:
    cluster = await at.get(Cluster, at.site.cluster) if at.site.cluster else None
    if cluster is None or cluster.deleting:
        return ""
    machine = await _machine(at)
    stated = await reuse.reservation(machine, at) if machine else None
    return at.site.reserve_for if stated is None else stated.label
