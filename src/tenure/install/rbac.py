"""The RBAC rules that controllers need, derived from what they declare. There are no wildcards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tenure.kube.admission.rules import rules_of
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import Controller

Rule = dict[str, Any]

_READ = ("get", "list", "watch")


def rule(group: str, resource: str, verbs: Iterable[str], names: Sequence[str] = ()) -> Rule:
    return {"apiGroups": [group], "resources": [resource], "verbs": sorted(verbs)} | (
        {"resourceNames": list(names)} if names else {}
    )


LEASES = rule("coordination.k8s.io", "leases", ["get", "create", "patch"])


def controller_rules(controllers: Sequence[Controller[Any]]) -> list[Rule]:
    verbs: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def allow(kinds: Iterable[Kind], *allowed: str, part: str = "") -> None:
        for kind in kinds:
            verbs[kind.group, kind.plural + part].update(allowed)

    verbs["events.k8s.io", "events"] = {"create", "patch"}
    for controller in controllers:
        allow(controller.kinds, *_READ)
        allow([controller.kind, *controller.uses, *controller.patches], "patch")
        allow([controller.kind] if controller.blank_status is not None else [], "patch", part="/status")
        allow((child.kind for child in controller.owns), "create", "patch", "delete")
        if controller.owns:
            # For blockOwnerDeletion on the owner, and on what it has read and may name as a co-owner.
            others = [kind for kind in (*controller.reads, *controller.uses) if kind.origin != "builtin"]
            allow([controller.kind, *others], "update", part="/finalizers")
        for name in controller.looks_up:
            plural, _, group = name.partition(".")
            verbs[group, plural].add("get")
        allow((kind for check in rules_of(controller.kind).validators for kind in check.reads), "list")
    named = []
    if any(controller.drivers for controller in controllers):
        # Tombstones have a namespace that outlives the installation, so no Role of ours can be in it.
        verbs["", "configmaps"].update(["list", "create"])
        verbs["", "namespaces"].add("create")
        named.append(rule("", "namespaces", ["get"], ["kube-system"]))
    return _merged(verbs) + named


def _merged(verbs: dict[tuple[str, str], set[str]]) -> list[Rule]:
    rules: dict[tuple[str, frozenset[str]], Rule] = {}
    for (group, resource), allowed in sorted(verbs.items()):
        merged = rules.setdefault(
            (group, frozenset(allowed)), rule(group, resource, allowed) | {"resources": []}
        )
        merged["resources"].append(resource)
    return list(rules.values())
