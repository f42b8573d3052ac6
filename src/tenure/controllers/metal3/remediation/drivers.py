"""The two things that a remediation must undo: the host's reboot annotation, and the Node's taint."""

from __future__ import annotations

from typing import TypeVar

from tenure import Absent, Driver, Handle, Model, Present, Refused, Seen, Unmarked
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.neighbours.workload import Node, Workload

OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}

_HARD_REBOOT = '{"mode":"hard","force":false}'

S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")


class _Undone(Driver[S, W, R]):
    """A change to another object, which does harm if it is left behind."""

    identity = Unmarked(settles_within=60)
    retainable = False


class Switch(Model):
    host: str
    annotation: str
    """It holds the remediation's UID, which a move changes."""


class PowerCuts(_Undone[Switch, BareMetalHost, BareMetalHost]):
    """What is wanted is the version of the host that was seen to name the machine."""

    name = "Metal3PowerCuts"
    stateful = False

    async def find(self, at: Handle[Switch]) -> Seen[BareMetalHost]:
        for live in (False, True):
            host = await at.get(BareMetalHost, at.site.host, live=live)
            if host and at.site.annotation in host.metadata.annotations:
                return Present(host.name, host, marker=None)
        return Absent()

    async def create(self, at: Handle[Switch], want: BareMetalHost) -> Present[BareMetalHost]:
        with Refused.if_nothing_changed():
            host = await at.patch(want, {"metadata": {"annotations": {at.site.annotation: _HARD_REBOOT}}})
        return Present(host.name, host, marker=None)

    async def delete(self, at: Handle[Switch], found: BareMetalHost) -> None:
        await at.patch(found, {"metadata": {"annotations": {at.site.annotation: None}}})


class Fence(Model):
    cluster: str
    node: str


class Taints(_Undone[Fence, None, Node]):
    """The taint lets the Node's pods and volumes move. It is safe only while the host is off."""

    name = "Metal3Taints"
    stateful = False

    async def find(self, at: Handle[Fence]) -> Seen[Node]:
        cluster = await at.get(Cluster, at.site.cluster)
        if cluster is None or cluster.deleting:
            return Absent()  # Its Nodes go with it, and it may never answer again.
        node = await (await Workload.of(at.site.cluster, at)).node(at.site.node)
        return Present(node.name, node, marker=None) if node and is_tainted(node) else Absent()

    async def create(self, at: Handle[Fence], want: None) -> str:
        with Refused.on_any_error():
            workload = await Workload.of(at.site.cluster, at)
            node = await workload.node(at.site.node)
        if node is None:
            raise Refused(f"Node {at.site.node} does not exist")
        with Refused.if_nothing_changed():
            await workload.patch(
                node, {"spec": {"taints": [*node.spec.taints, OUT_OF_SERVICE]}}, unchanged=True
            )
        return node.name

    async def delete(self, at: Handle[Fence], found: Node) -> None:
        others = [taint for taint in found.spec.taints if not _is_out_of_service(taint)]
        workload = await Workload.of(at.site.cluster, at)
        await workload.patch(found, {"spec": {"taints": others or None}}, unchanged=True)


def is_tainted(node: Node) -> bool:
    return any(map(_is_out_of_service, node.spec.taints))


def _is_out_of_service(taint: dict[str, object]) -> bool:
    return all(taint.get(field) == OUT_OF_SERVICE[field] for field in ("key", "effect"))
