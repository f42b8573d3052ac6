"""The RBAC rules that controllers need, derived from what they declare. There are no wildcards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tenure.kube.admission.rules import rules_of
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger import tombstones

Rule = dict[str, Any]

_READ = ("get", "list", "watch")


def rule(group: str, resource: str, verbs: Iterable[str], names: Sequence[str] = ()) -> Rule:
    return {"apiGroups": [group], "resources": [resource], "verbs": sorted(verbs)} | (
        {"resourceNames": list(names)} if names else {}
    )


LEASES = rule("coordination.k8s.io", "leases", ["get", "create", "patch"])
_READ_INSTALLATION = rule("", "namespaces", ["get"], ["kube-system"])


def controller_rules(controllers: Sequence[Controller[Any]], *, for_role: bool = False) -> list[Rule]:
    """With `for_role`, the rules for the namespace that is served; `rules_elsewhere` has the rest."""
    verbs: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def allow(kinds: Iterable[Kind], *allowed: str, part: str = "") -> None:
        for kind in kinds:
            verbs[kind.group, kind.plural + part].update(allowed)

    verbs["events.k8s.io", "events"] = {"create", "patch"}
    for controller in controllers:
        allow(controller.kinds, *_READ)
        allow([controller.kind, *controller.uses, *controller.patches], "patch")
        allow([controller.kind] if "status" in controller.kind.field_types else [], "patch", part="/status")
        # To store its objects in a new version, and to update their managedFields once an old one has gone.
        allow((kind for kind in controller.kinds if kind.origin == "own" and not for_role), "patch")
        allow((child.kind for child in controller.owns), "create", "patch", "delete")
        if controller.owns:
            # For blockOwnerDeletion on the owner, and on what it has read and may name as a co-owner.
            others = [kind for kind in (*controller.reads, *controller.uses) if kind.origin != "builtin"]
            allow([controller.kind, *others], "update", part="/finalizers")
        for permission in controller.permissions:
            name, slash, part = permission.resource.partition("/")
            plural, _, group = name.partition(".")
            verbs[group, plural + slash + part].update(permission.verbs)
        for name in controller.looks_up:
            plural, _, group = name.partition(".")
            verbs[group, plural].add("get")
        allow((kind for check in rules_of(controller.kind).validators for kind in check.reads), "list")
    if any(controller.drivers for controller in controllers) and not for_role:
        # Tombstones have a namespace that outlives the installation, so no Role of ours can be in it.
        verbs["", "configmaps"].update(["list", "create"])
        verbs["", "namespaces"].add("create")
    # A namespace may state a deletion policy, and the UID of kube-system names the installation.
    # A Role with this rule gives access to its own Namespace object.
    verbs["", "namespaces"].add("get")
    # Teardown asks whether an object is going only because its CRD is. Without this rule that takes 2 s.
    crds = {kind.crd_name for each in controllers for kind in _watched_for_removal(each)}
    named = []
    if crds and not for_role:
        named.append(rule("apiextensions.k8s.io", "customresourcedefinitions", ["get"], sorted(crds)))
    return _merged(verbs) + named


def _watched_for_removal(controller: Controller[Any]) -> list[Kind]:
    kinds = [controller.kind] if controller.drivers or controller.owns or controller.gate else []
    kinds += [child.kind for child in controller.owns if child.orphaned]
    return [kind for kind in kinds if kind.origin != "builtin"]


def read_only(rules: Iterable[Rule]) -> list[Rule]:
    """What `tenure plan` needs of these rules."""
    reading = (
        {**each, "verbs": [verb for verb in each["verbs"] if verb in ("get", "list")]} for each in rules
    )
    return [each for each in reading if each["verbs"]]


def rules_elsewhere(controllers: Sequence[Controller[Any]]) -> dict[str, list[Rule]]:
    """What an installation with Roles only needs in other namespaces, by namespace."""
    if not any(controller.drivers for controller in controllers):
        return {}
    # A Role can grant access to the Namespace object that it is in.
    return {
        tombstones.NAMESPACE: [rule("", "configmaps", ["list", "create"])],
        "kube-system": [_READ_INSTALLATION],
    }


def _merged(verbs: dict[tuple[str, str], set[str]]) -> list[Rule]:
    rules: dict[tuple[str, frozenset[str]], Rule] = {}
    for (group, resource), allowed in sorted(verbs.items()):
        merged = rules.setdefault(
            (group, frozenset(allowed)), rule(group, resource, allowed) | {"resources": []}
        )
        merged["resources"].append(resource)
    return list(rules.values())
