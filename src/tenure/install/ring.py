"""The ControllerRing of a sharded installation, and what its sharder must be allowed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenure.install.rbac import Rule, rule
from tenure.lifecycle.declare.controller import Controller
from tenure.sharding.ring import check_shardable, is_controlled

SHARDER = {"kind": "ServiceAccount", "name": "sharder", "namespace": "sharding-system"}


def ring_spec(controllers: Sequence[Controller[Any]], *, system_namespaces: bool = False) -> dict[str, Any]:
    check_shardable(controllers)
    ring = [controller.kind for controller in controllers]
    children: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for controller in controllers:
        kinds = (owned.kind for owned in controller.owns if is_controlled(owned, ring))
        place = children.setdefault((controller.kind.group, controller.kind.plural), set())
        place.update((kind.group, kind.plural) for kind in kinds)
    resources = [
        _resource(*owner)
        | ({"controlledResources": [_resource(*each) for each in sorted(owned)]} if owned else {})
        for owner, owned in sorted(children.items())
    ]
    # Without a selector the sharder leaves out kube-system and its own namespace, so that writes there do
    # not wait for its webhook while it is down.
    return {"resources": resources} | ({"namespaceSelector": {}} if system_namespaces else {})


def sharder_rules(spec: dict[str, Any]) -> list[Rule]:
    named = {
        (each["group"], each["resource"])
        for resource in spec["resources"]
        for each in (resource, *resource.get("controlledResources", ()))
    }
    return [rule(group, plural, ["list", "patch"]) for group, plural in sorted(named)]


def _resource(group: str, plural: str) -> dict[str, Any]:
    return {"group": group, "resource": plural}
