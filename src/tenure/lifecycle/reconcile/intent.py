"""Whether the deletion of an object is a wish to destroy what it holds.

It is only if it was aimed at the object, or at its namespace. Deleting a CRD deletes every object of its kind
on the way, and `--cascade=orphan` asks for the object alone to go. A protected object does not go at all.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from tenure.kube.errors import ApiError
from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.instructions import DRIFT, PAUSED, DeletionPolicy, instructions_in
from tenure.lifecycle.ledger.policies import DELETION_POLICY, ORPHANED, RETAINED_FOR, is_annotated
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.reconcile.hooks import asked_policy
from tenure.lifecycle.state.scope import Scope

_NAMESPACE_READ_EVERY = 15.0


class Keeping(NamedTuple):
    """Why all of an object's external resources stay."""

    cause: Literal["retained", "orphaned", "uninstalled"]
    because: str


def annotated_keeping(scope: Scope) -> Keeping | None:
    """What the object's annotations say. This holds for a living object's dropped slots too."""
    annotations = scope.obj.metadata.annotations
    if ORPHANED in annotations and scope.obj.deleting:
        return Keeping("orphaned", "as after --cascade=orphan")
    if asked_policy(scope.obj) or is_annotated(annotations, "retain"):
        return Keeping("retained", "as asked")
    if RETAINED_FOR in annotations:
        return Keeping("retained", f"as {RETAINED_FOR} asks, for {annotations[RETAINED_FOR][:300]}")
    return None


async def default_keeping(scope: Scope, *, holds_data: bool) -> Keeping | None:
    """Raises a Wait if the object is protected. Returns a `retain` that comes from outside the object.

    The object's own annotation decides, then that of its namespace, and then the installation's flag.
    """
    obj, instructions = scope.obj, instructions_in(scope.obj.metadata)
    policy, source = instructions.policy, f"its annotation {DELETION_POLICY}"
    if policy is None and instructions.reports_drift:
        policy, source = "protect", f"its annotation {DRIFT}=report"
    if policy is None and obj.namespace:
        policy, source = await policy_of_namespace(scope, holds_data), f"Namespace {obj.namespace}"
    if policy is None:
        policy, source = scope.services.settings.deletion_policy, "--deletion-policy"
    if policy == "protect":
        back = f"To get the object back, run `tenure undelete {_argument(obj)}`. " if obj.deleting else ""
        # `delete` on an object permits more than this deletion, so it is not the first advice.
        is_own = instructions.policy or instructions.reports_drift
        lift = "remove that annotation" if is_own else f"annotate the object with {DELETION_POLICY}=delete"
        raise Wait(
            "DeletionProtected",
            f"nothing is deleted, as {source} protects it. {back}To delete its resources, {lift}; to keep "
            f"them, annotate it with {DELETION_POLICY}=retain",
            seconds=None if is_own else _NAMESPACE_READ_EVERY,
        )
    return Keeping("retained", "as asked") if policy == "retain" else None


async def policy_of_namespace(scope: Scope, holds_data: bool) -> DeletionPolicy | None:
    name = scope.obj.namespace
    try:
        instructions = instructions_in(await scope.services.namespaces.metadata(name))
        if instructions.paused or instructions.reports_drift:
            key = PAUSED if instructions.paused else DRIFT
            raise Failure("InvalidAnnotation", f"{key} has no effect on a namespace; put it on each object")
        return instructions.policy
    except Failure as invalid:
        raise Failure(invalid.reason, f"Namespace {name}: {invalid}") from None
    except ApiError as error:
        if error.code != 403:
            raise
        if not holds_data:
            return None
        raise Wait(
            "PolicyUnknown",
            f"Namespace {name} may protect this object, and cannot be read; let the controller get "
            f"namespaces, or annotate this object with {DELETION_POLICY}=delete or =retain",
        ) from None


async def goes_with_namespace(scope: Scope) -> bool:
    """Whether a living object is about to be deleted, since Kubernetes is emptying its namespace."""
    obj = scope.obj
    try:
        namespace = await scope.services.namespaces.metadata(obj.namespace) if obj.namespace else None
        return namespace is not None and namespace.deletion_timestamp is not None
    except ApiError as error:
        if error.code != 403:
            raise
        return instructions_in(obj.metadata).policy == "protect"


def stop_if_protected(child: Resource) -> None:
    """A child's own protection also holds against its owner."""
    try:
        policy = instructions_in(child.metadata).policy
    except Failure as invalid:
        raise Failure(invalid.reason, f"{child.ref}: {invalid}") from None
    if policy == "protect":
        raise Wait(
            "DeletionProtected",
            f"its child {child.ref} is protected by the annotation {DELETION_POLICY}. To delete the child, "
            "remove that annotation; to leave the child behind, change it to `retain`",
        )


def _argument(obj: Resource) -> str:
    return f"{obj.__kind__.crd_name}/{obj.name}" + (f" -n {obj.namespace}" if obj.namespace else "")


async def uninstalling(scope: Scope, since: float) -> Keeping | None:
    """Whether the object goes with a CRD: its own, or that of an owner whose deletion has reached it."""
    definitions, obj = scope.services.definitions, scope.obj
    if await definitions.is_going(obj.__kind__, since):
        kind: str | None = obj.__kind__.name
    else:
        kind = await definitions.going_owner(obj.metadata, since)
    return Keeping("uninstalled", f"since the CRD of {kind} is being deleted") if kind else None
