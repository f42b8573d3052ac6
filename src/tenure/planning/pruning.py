"""What `--prune` deletes: the objects that match a selector, and that no manifest describes any more."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from tenure.kube.client.api import Client
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.resource import kind_of
from tenure.kube.model.selectors import Selector
from tenure.lifecycle.state.ownership import OWNER
from tenure.planning.overlay import Address, Object, Overlay, address_of
from tenure.planning.owners import Node

_APPLIERS = ("kubectl", "helm", "argocd", "kustomize-controller")
"""How the field managers of the tools that apply manifests begin."""
_EDITORS = ("kubectl-edit", "kubectl-patch", "kubectl-annotate", "kubectl-label")


async def namespaces(client: Client, only: str) -> list[Node]:
    """A removed Namespace takes everything in it along, and few controllers watch that kind."""
    found = [await client.get(Namespace, only)] if only else (await client.list(Namespace)).items
    return [Node(kind_of(Namespace), each.metadata) for each in found if each]


async def pruned(
    overlay: Overlay, known: Iterable[Node], selector: Selector, applied: Collection[Address]
) -> list[Node]:
    doomed = []
    for node in {node.path: node for node in known}.values():
        if address_of(node.path)[0] in applied or not selector.matches(node.meta.labels):
            continue
        # Children often carry their owner's labels, and never had a manifest.
        is_child = node.meta.owner_references or node.meta.annotations.get(OWNER)
        if not is_child or _came_from_a_manifest(await overlay.load(node.path)):
            doomed.append(node)
    return doomed


def _came_from_a_manifest(obj: Object | None) -> bool:
    managers = (entry["manager"] for entry in (obj["metadata"].get("managedFields", ()) if obj else ()))
    return any(name.startswith(_APPLIERS) and name not in _EDITORS for name in managers)
