"""Finding the policies that a deleted object's last spec states, if no reconcile has seen that spec.

A policy that is passed to `ctx.external` is known only by running the function. So it is run once more,
without effects, until it has named every slot. Controllers with `policy=` on `@controller` need none of this.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from typing import Any, cast

from tenure.kube.errors import TenureError
from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.policies import DELETION_POLICY, is_annotated
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.context import Context
from tenure.lifecycle.reconcile.function_run import FunctionRun
from tenure.lifecycle.reconcile.status import changed_since_status, was_ready_at
from tenure.lifecycle.state.scope import Scope


def note_policies(scope: Scope, reached: Collection[str]) -> None:
    """After a living object's reconcile, whose function has passed these slots to `ctx.external`."""
    ledger, memory, version = scope.transaction.ledger, scope.memory, _version_of(scope.obj)
    if all(entry.slot in reached for entry in ledger.entries if entry.may_hold and not entry.replaced):
        memory.policies_for = version
        if ledger.policies == "doubtful":
            scope.transaction.revise(replace(ledger, policies="current"))
    elif ledger.policies and (
        memory.policies_for not in (None, version) or changed_since_status(scope.obj, unknown=False)
    ):
        scope.transaction.revise(replace(ledger, policies="doubtful"))


def _version_of(obj: Resource) -> int:
    """Changes with whatever a person can edit. A deletion raises the generation by one, and is no edit."""
    meta = obj.metadata
    annotations = frozenset(item for item in meta.annotations.items() if "tenure.dev/" not in item[0])
    return hash((max(meta.generation - obj.deleting, 0), frozenset(meta.labels.items()), annotations))


async def learn_policies(scope: Scope, entries: Sequence[Entry]) -> None:
    """Brings the policy of these entries up to date, or waits for a person if one that matters is unknown."""
    obj, transaction, controller = scope.obj, scope.transaction, scope.services.controller
    generation, stated, known = (
        obj.metadata.generation,
        transaction.ledger.policies,
        scope.memory.policies_for,
    )
    edited = stated == "doubtful" or known is not None
    edited |= generation > 2 and not was_ready_at(obj, generation - 1)
    if not entries or not (stated or (edited and not controller.policy)) or known == _version_of(obj):
        return
    rehearsal = _Rehearsal(scope, {entry.replaced or entry.slot for entry in entries})
    with contextlib.suppress(_Enough, BaseExceptionGroup, Exception):
        whole: Any = await scope.reads.whole(obj)
        await controller.function(
            replace(whole, metadata=replace(obj.metadata, deletion_timestamp=None)), rehearsal
        )
    for entry in transaction.ledger.entries:
        policy = rehearsal.policies.get(entry.replaced or entry.slot)
        if policy and not (entry.replaced and policy == "delete"):
            transaction.put(replace(entry, policy=policy))
    if transaction.ledger.entries != transaction.stored.entries:
        await transaction.commit()
    unknown = [e for e in entries if e.slot in rehearsal.missing and e.policy == "delete"]
    for entry in filter(scope.services.is_stateful, unknown):
        if rehearsal.provider_error:
            raise rehearsal.provider_error  # The next try may get further.
        if stated and edited and not is_annotated(obj.metadata.annotations, "delete"):
            raise Wait(
                "PolicyUnknown",
                f"{entry.slot}: the object has changed, and the controller cannot work out whether it still "
                f"lets {entry.id or 'the resource'} be deleted; annotate this object with "
                f"{DELETION_POLICY}=delete or =retain",
            )
    scope.memory.policies_for = _version_of(obj)


class _Enough(BaseException):
    """Ends the function. It is no Exception, so that the function's own handlers let it through."""


class _Rehearsal(Context):
    """Reads are real, and writes are skipped. Any effect that is not named here ends the rehearsal."""

    def __init__(self, scope: Scope, slots: set[str]) -> None:
        super().__init__(scope, Children(scope), Externals(scope), FunctionRun())
        self.missing = slots
        self.policies: dict[str, Policy] = {}
        self.provider_error: TenureError | None = None

    async def external(self, slot: str, driver: Any, *_: Any, policy: Any = None, **__: Any) -> Any:
        slot = self._externals.entries.resolve(slot, driver)
        self.policies[slot] = "delete" if policy in (None, "delete") else "retain"
        self.missing.discard(slot)
        entry = self._scope.transaction.ledger.entry(slot)
        if entry is None or not self.missing:
            raise _Enough
        try:
            return await self._externals.read(entry)
        except TenureError as error:
            self.provider_error = None if isinstance(error, Failure) else error
            raise

    def rename(self, old: str, new: str) -> None:
        self.missing = {new if slot == old else slot for slot in self.missing}
        self._externals.entries.rename(old, new)

    async def uses(self, *arguments: Any, ready: bool = False, **options: Any) -> Any:
        return await self.need(*arguments, **options)

    async def owns(self, child: Resource, **_: Any) -> Any:
        existing = await self._children.of(self._children.ownership_of(child.__kind__))
        same = (
            each for each in existing if each.name == child.name and child.namespace in ("", each.namespace)
        )
        return await self._scope.reads.whole(found) if (found := next(same, None)) else child

    async def _skip(self, *_: Any, **__: Any) -> Any:
        return None

    once = patch = discard = adjust = cast(Any, _skip)
    keep = drop = task = amend = event = cast(Any, lambda *_, **__: None)

    def _acting(self, method: str) -> Scope:
        raise _Enough
