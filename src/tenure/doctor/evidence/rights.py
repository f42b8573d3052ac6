"""What ServiceAccounts may do, worked out from Roles and their bindings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tenure.doctor.sources.fields import Body, items, text, value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import Kind, Ref

_RBAC = "rbac.authorization.k8s.io"
_WRITING = ("update", "patch")


async def may_remove_finalizers(source: Source, account: Ref, item: Item) -> tuple[bool | None, str]:
    """The answer, or None if it is not known, and how it was found."""
    # A request for a Namespace counts as a request in that namespace.
    namespace = item.meta.name if item.ref[:2] == ("", "Namespace") else item.meta.namespace
    user = f"system:serviceaccount:{account.namespace}:{account.name}"
    groups = ("system:serviceaccounts", f"system:serviceaccounts:{account.namespace}", "system:authenticated")
    rules = await source.once(
        ("rules", account, namespace), lambda: _rules_of(source, account, user, groups, namespace)
    )
    allowed = None if rules is None else any(_allows_writing(rule, item) for rule in rules)
    # One review serves every object of the kind, unless a rule names single objects.
    name = item.meta.name if rules is None or any(items(each, "resourceNames") for each in rules) else ""
    request = {"group": item.kind.group, "resource": item.kind.plural, "namespace": namespace, "name": name}
    reviews = [await source.review(user, groups, request | {"verb": verb}) for verb in _WRITING]
    if None not in reviews:
        return any(reviews), "a SubjectAccessReview says so"
    return allowed, "no RoleBinding or ClusterRoleBinding grants it"


async def controllers_of(source: Source, kind: Kind, namespace: str) -> dict[Ref, bool]:
    """The ServiceAccounts that may write the kind's status or finalizers, which marks a controller.

    The value tells whether the right holds in all namespaces.
    """

    async def granting(role_kind: str) -> set[tuple[str, str]]:
        return {
            (text(role, "metadata.namespace"), text(role, "metadata.name"))
            for role in await source.bodies(_RBAC, role_kind) or ()
            if not value(role, "aggregationRule") and any(_marks(rule, kind) for rule in items(role, "rules"))
        }

    cluster_roles = await source.once(("cluster roles", kind), lambda: granting("ClusterRole"))
    accounts = {
        account: True
        for binding in (await source.bodies(_RBAC, "ClusterRoleBinding") or () if cluster_roles else ())
        if ("", text(binding, "roleRef.name")) in cluster_roles
        for account in _accounts(binding)
    }
    if accounts or not kind.namespaced:
        return accounts
    roles = cluster_roles | await source.once(("roles", kind), lambda: granting("Role"))
    for binding in await source.bodies(_RBAC, "RoleBinding") or () if roles else ():
        where = text(binding, "metadata.namespace")
        is_local = text(binding, "roleRef.kind") == "Role"
        if (where if is_local else "", text(binding, "roleRef.name")) in roles:
            for account in _accounts(binding):
                # A controller with a Role in its own namespace serves that namespace, and no other.
                if where == namespace or not (is_local and account.namespace == where):
                    accounts[account] = False
    return accounts


async def _rules_of(
    source: Source, account: Ref, user: str, groups: Sequence[str], namespace: str
) -> list[Body] | None:
    """Every rule that applies to the account in the namespace. None if some cannot be read."""
    everywhere = await source.bodies(_RBAC, "ClusterRoleBinding")
    here = await source.bodies(_RBAC, "RoleBinding", namespace) if namespace else ()
    # A cluster that uses RBAC always has ClusterRoleBindings.
    if not everywhere or here is None:
        return None
    names = {("User", user), *(("Group", group) for group in groups)}
    rules = []
    for binding in (*everywhere, *here):
        subjects = {(text(each, "kind"), text(each, "name")) for each in items(binding, "subjects")}
        if account in _accounts(binding) or subjects & names:
            role_kind, name = text(binding, "roleRef.kind"), text(binding, "roleRef.name")
            roles = await source.bodies(_RBAC, role_kind, namespace if role_kind == "Role" else "")
            role = next((each for each in roles or () if text(each, "metadata.name") == name), None)
            # A dump may have only some of the roles.
            if roles is None or (role is None and not source.live):
                return None
            rules += items(role, "rules")
    return rules


def _accounts(binding: Body) -> list[Ref]:
    default = text(binding, "metadata.namespace")
    return [
        Ref("", "ServiceAccount", text(subject, "namespace") or default, text(subject, "name"))
        for subject in items(binding, "subjects")
        if text(subject, "kind") == "ServiceAccount"
    ]


def _allows_writing(rule: Body, item: Item) -> bool:
    return (
        _covers(rule, "verbs", _WRITING)
        and _covers(rule, "apiGroups", [item.kind.group])
        and _covers(rule, "resources", [item.kind.plural])
        and item.meta.name in (items(rule, "resourceNames") or [item.meta.name])
    )


def _marks(rule: Body, kind: Kind) -> bool:
    """A rule for all API groups does not count, since administrators and backup tools have such rules."""
    parts = [f"{name}/{part}" for name in (kind.plural, "*") for part in ("status", "finalizers")]
    return (
        kind.group in items(rule, "apiGroups")
        and _covers(rule, "resources", parts)
        and _covers(rule, "verbs", _WRITING)
    )


def _covers(rule: Body, field: str, wanted: Iterable[str]) -> bool:
    return any(each in items(rule, field) for each in ("*", *wanted))
