"""The Nodes of a workload cluster, which is reached with the Secret `<Cluster>-kubeconfig`."""

from __future__ import annotations

import asyncio
import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tenure import Context, Handle, Meta, Model, Secret, TenureError, field, from_json
from tenure.controllers.metal3.models.hosts import UUID_LABEL

NODES = "/api/v1/nodes"
HOSTNAME_LABEL = "kubernetes.io/hostname"

_FRESH_FOR, _USABLE_FOR = 1.0, 30.0
_PAGE = 500


class NodeSpec(Model):
    provider_id: str = field(name="providerID", default="")
    taints: tuple[dict[str, Any], ...] = ()


class Node(Model):
    metadata: Meta
    spec: NodeSpec = NodeSpec()

    @property
    def name(self) -> str:
        return self.metadata.name


@dataclasses.dataclass(frozen=True)
class Workload:
    """One workload cluster, for the length of a reconcile."""

    sender: Context | Handle[Any]
    kubeconfig: str = dataclasses.field(repr=False)

    @classmethod
    async def of(cls, cluster: str, sender: Context | Handle[Any]) -> Workload:
        """Waits for the Secret."""
        return cls(sender, (await sender.need(Secret, f"{cluster}-kubeconfig")).text("value"))

    async def items(self, path: str, **params: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        query: dict[str, str | int] = {**params, "limit": _PAGE}
        while True:
            page = await self.sender.request("GET", path, params=query, kubeconfig=self.kubeconfig)
            if not isinstance(page, dict):
                raise TenureError(f"the workload cluster did not answer {path} with a list")
            items += page.get("items") or ()
            if not (token := page.get("metadata", {}).get("continue")):
                return items
            query["continue"] = token

    async def nodes(self) -> list[Node]:
        return [from_json(item, Node) for item in await self.items(NODES)]

    async def node(self, name: str) -> Node | None:
        found = await self.sender.request("GET", f"{NODES}/{name}", kubeconfig=self.kubeconfig)
        return from_json(found, Node) if found else None

    async def patch(self, node: Node, changes: dict[str, Any], *, unchanged: bool = False) -> None:
        """Never reaches a later Node of that name. With `unchanged`, it fails after any other write too."""
        guard = {"uid": node.metadata.uid}
        guard |= {"resourceVersion": node.metadata.resource_version} if unchanged else {}
        body = changes | {"metadata": changes.get("metadata", {}) | guard}
        await self.sender.request("PATCH", f"{NODES}/{node.name}", body, kubeconfig=self.kubeconfig)


class NodeTable:
    """A cluster's Nodes, by what can tie one to a host. Addresses cannot: the inspected ones may be stale."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
        for node in nodes:
            self._nodes["", node.spec.provider_id].append(node)
            for label in (UUID_LABEL, HOSTNAME_LABEL):
                self._nodes[label, node.metadata.labels.get(label, "")].append(node)
        self.unnamed = {node.metadata.uid for node in nodes if not node.spec.provider_id}
        """The UIDs of the Nodes without a provider ID."""

    def with_id(self, provider_id: str) -> Sequence[Node]:
        return self.labelled("", provider_id)

    def labelled(self, label: str, value: str) -> Sequence[Node]:
        return self._nodes.get((label, value), ()) if value else ()


@dataclasses.dataclass
class _Listing:
    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    answer: NodeTable | str = ""
    """Or why there is none."""
    ended: float = -math.inf
    named: dict[str, str] = dataclasses.field(default_factory=dict)
    """By UID, the provider IDs that Nodes have been given and that the answer does not show yet."""

    @property
    def age(self) -> float:
        return time.monotonic() - self.ended


class SharedNodes:
    """The machines of a cluster share one list of its Nodes, so more of them make no more requests."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}

    async def table(self, workload: Workload) -> NodeTable:
        self._listings = {k: v for k, v in self._listings.items() if v.age < _USABLE_FOR or v.lock.locked()}
        listing = self._listings.setdefault(workload.kubeconfig, _Listing())
        # While a slow cluster is being asked, its last answer will do. Waiting would take up every worker.
        if not (listing.lock.locked() and listing.age < _USABLE_FOR):
            async with listing.lock:
                if listing.age >= _FRESH_FOR:
                    try:
                        listing.answer = table = NodeTable(await workload.nodes())
                        listing.named = {k: v for k, v in listing.named.items() if k in table.unnamed}
                    except TenureError as error:
                        listing.answer = str(error)
                    listing.ended = time.monotonic()
        if isinstance(listing.answer, str):
            raise TenureError(listing.answer)
        return listing.answer

    async def name(self, workload: Workload, node: Node, provider_id: str) -> None:
        """Gives a Node its provider ID, unless it has just got that one."""
        listing = self._listings.get(workload.kubeconfig, _Listing())
        if listing.named.get(node.metadata.uid) != provider_id:
            # The API server lets an ID be set only once, so this cannot overwrite another.
            await workload.patch(node, {"spec": {"providerID": provider_id}})
            listing.named[node.metadata.uid] = provider_id
