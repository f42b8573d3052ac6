"""Choosing a host for a machine that has none."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tenure import Context, Index
from tenure.controllers.metal3.machines.reuse import reserving_cluster
from tenure.controllers.metal3.machines.status import Pending
from tenure.controllers.metal3.models.host_selector import HostSelector
from tenure.controllers.metal3.models.hosts import (
    DETACHED,
    FAILURE_DOMAIN,
    HOST_PAUSED,
    NODE_REUSE,
    UNHEALTHY,
    BareMetalHost,
)

_BARRING = (HOST_PAUSED, DETACHED, UNHEALTHY, "capi.metal3.io/unhealthy")
_NOT_YET = "not available yet"
_NAMED = 3


def _shelves(host: BareMetalHost) -> list[tuple[str, str | None]]:
    """A host that no machine has is listed for its namespace, and for the group that has reserved it."""
    if host.machine:
        return []
    group = host.metadata.labels.get(NODE_REUSE)
    return [(host.namespace, None), *([(host.namespace, group)] if group else [])]


_UNCLAIMED = Index(BareMetalHost, _shelves)


@dataclasses.dataclass(frozen=True)
class Need:
    """What a machine asks of a host."""

    namespace: str
    machine: str
    cluster: str
    selector: HostSelector
    group: str = ""
    failure_domain: str = ""

    def objection(self, host: BareMetalHost) -> str:
        """Why the machine cannot take this host, which no machine has. Empty if it can."""
        labels, annotations = host.metadata.labels, host.metadata.annotations
        reserved_for = labels.get(NODE_REUSE)
        if not self.selector.matches(labels):
            return "not matched by spec.hostSelector"
        if reserved_for and reserved_for != self.group:
            return "reserved for another group"
        if host.spec.consumer_ref and not (reserved_for and reserving_cluster(host) == self.cluster):
            return "taken by another consumer"
        if host.deleting:
            return "being deleted"
        if host.status.error_message:
            return "reporting an error"
        for key in _BARRING:
            if key in annotations:
                return f"annotated {key}"
        if host.spec.externally_provisioned:
            return "externally provisioned"  # Its status may still say `available`.
        if host.has_image:
            return "still holding an image"
        return "" if host.state in ("available", "ready") else _NOT_YET


def best(need: Need, hosts: Sequence[BareMetalHost]) -> BareMetalHost | None:
    """One in the machine's failure domain, or else any. Machines begin at different hosts."""
    start = zlib.crc32(need.machine.encode()) % len(hosts) if hosts else 0
    second_best = None
    for host in itertools.chain(hosts[start:], hosts[:start]):
        is_at_home = need.failure_domain in ("", host.metadata.labels.get(FAILURE_DOMAIN))
        if (is_at_home or second_best is None) and not need.objection(host):
            if is_at_home:
                return host
            second_best = host
    return second_best


def why_none(need: Need, hosts: Sequence[BareMetalHost]) -> str:
    """It has no counts, or each change to one host would rewrite the status of every waiting machine."""
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    for host in hosts:
        skipped[need.objection(host) or "being claimed"].append(host.name)
    parts = (
        f"{why} ({', '.join(names) if len(names) <= _NAMED else 'several'})"
        for why, names in sorted(skipped.items())
    )
    return (
        f"the hosts that no machine has are {', '.join(parts)}"
        if hosts
        else "there is no host without a machine"
    )


class Chooser:
    """One for each process. It spares machines a race that only one could win; safety does not rest on it."""

    def __init__(self) -> None:
        self._being_claimed: set[str] = set()

    async def choose(self, need: Need, ctx: Context) -> BareMetalHost:
        """Call `claiming` with the result before anything else is awaited."""
        hosts = await ctx.list(_UNCLAIMED, (need.namespace, need.group)) if need.group else []
        waited_for = "a host that is reserved for it"
        if all(need.objection(host) not in ("", _NOT_YET) for host in hosts):
            hosts, waited_for = await ctx.list(_UNCLAIMED, (need.namespace, None)), "a free host"
        others = [host for host in hosts if host.metadata.uid not in self._being_claimed]
        if chosen := best(need, others):
            return chosen
        # If another machine's claim fails, the host does not change, and so nothing wakes this machine.
        seconds = 1.0 if len(others) < len(hosts) else None
        raise Pending("WaitingForHost", f"waiting for {waited_for}: {why_none(need, hosts)}", seconds=seconds)

    @contextlib.contextmanager
    def claiming(self, host: BareMetalHost) -> Iterator[None]:
        self._being_claimed.add(host.metadata.uid)
        try:
            yield
        finally:
            self._being_claimed.discard(host.metadata.uid)
