"""Turning existing resources into manifests: their names, their references and their policy."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tenure.inventory.holders import Holders
from tenure.kube.admission.offline import validate_object
from tenure.kube.model.base import to_json
from tenure.kube.model.resource import Kind, Ref, Resource, kind_of
from tenure.lifecycle.declare.driver import Existing
from tenure.lifecycle.ledger.policies import DELETION_POLICY, is_annotated

_LONGEST_NAME = 63
"""So that a name also fits into a label."""

_Node: TypeAlias = tuple[Kind, str]


class Candidate(NamedTuple):
    kind: Kind
    found: Existing
    identity: str
    """Tells it from a resource with the same ID elsewhere."""


def manifests_of(
    candidates: Sequence[Candidate], holders: Holders, namespace: str
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The manifests, and for each resource that has no valid manifest, why not."""
    valid, invalid = [], {}
    for each in candidates:
        body = _manifest(each.kind, each.found.object, "any", namespace)
        if faults := [str(problem) for problem in validate_object(body, each.kind) if not problem.warning]:
            invalid[f"{each.kind.name} {each.found.id}"] = (
                f"its manifest would be refused: {'; '.join(faults)}"
            )
        else:
            valid.append(each)
    order = {kind: number for number, kind in enumerate(dict.fromkeys(each.kind for each in valid))}
    pairs = sorted(zip(names_of(valid, holders.taken, namespace), valid, strict=True), key=lambda p: p[0])
    named = {(each.kind, name): each for name, each in sorted(pairs, key=lambda pair: order[pair[1].kind])}
    objects = _with_references(named, holders.names)
    return [_manifest(kind, obj, name, namespace) for (kind, name), obj in objects.items()], invalid


def names_of(candidates: Sequence[Candidate], taken: Collection[Ref], namespace: str) -> list[str]:
    """Valid and distinct names. They do not depend on the order in which the provider lists resources."""
    wished = [valid_name(each.found.object.name) or valid_name(each.found.id) for each in candidates]
    wishes = Counter(zip((each.kind for each in candidates), wished, strict=True))
    names = []
    for each, name in zip(candidates, wished, strict=True):
        if not name or wishes[each.kind, name] > 1 or each.kind.ref(namespace, name) in taken:
            digest = hashlib.sha256(each.identity.encode(errors="replace")).hexdigest()[:10]
            name = f"{name[: _LONGEST_NAME - len(digest) - 1].rstrip('-')}-{digest}".lstrip("-")
        names.append(name)
    return names


def valid_name(text: str) -> str:
    """Empty if the text has no Latin letter and no digit."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", plain).lstrip("-")[:_LONGEST_NAME].rstrip("-")


def _with_references(
    named: Mapping[_Node, Candidate], held: Mapping[tuple[Kind, str], str]
) -> dict[_Node, Resource]:
    """Objects that referred to each other in a circle would wait for ever, so one of them keeps the ID."""
    names = dict(held)
    for (kind, name), each in named.items():
        names |= {(kind, key): name for key in (each.found.id, *each.found.aliases)}

    def link(node: _Node, refused: Collection[_Node]) -> tuple[Resource, list[_Node]]:
        targets, found = [], named[node].found

        def name_of(model: type[Resource], key: str) -> str | None:
            name = names.get((kind_of(model), key))
            if name is None or (kind_of(model), name) in refused:
                return None
            targets.append((kind_of(model), name))
            return name

        return (found.with_references(name_of) if found.with_references else found.object), targets

    linked = {node: link(node, ()) for node in named}
    closing = closing_edges({node: targets for node, (_, targets) in linked.items()})
    return {node: link(node, closing[node])[0] if node in closing else linked[node][0] for node in named}


def closing_edges(graph: Mapping[Any, Sequence[Any]]) -> dict[Any, set[Any]]:
    """By their start, edges without which the graph has no circle. One depth-first search finds them."""
    closing: dict[Any, set[Any]] = {}
    seen: set[Any] = set()
    for root in graph:
        path = {} if root in seen else {root: iter(graph[root])}
        seen.add(root)
        while path:
            node = next(reversed(path))
            target = next(path[node], None)
            if target is None:
                del path[node]
            elif target in path:
                closing.setdefault(node, set()).add(target)
            elif target not in seen:
                seen.add(target)
                path[target] = iter(graph.get(target, ()))
    return closing


def _manifest(kind: Kind, obj: Resource, name: str, namespace: str) -> dict[str, Any]:
    annotations = dict(obj.metadata.annotations)
    if not is_annotated(annotations, "retain"):
        annotations[DELETION_POLICY] = "retain"
    metadata: dict[str, Any] = {"name": name} | ({"namespace": namespace} if kind.namespaced else {})
    metadata |= {"labels": dict(obj.metadata.labels)} if obj.metadata.labels else {}
    header = {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": metadata | {"annotations": annotations},
    }
    return header | {key: value for key, value in to_json(obj).items() if key not in (*header, "status")}
