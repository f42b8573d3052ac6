"""Teardown: removing what a deleting object holds, and what a living one no longer asks for.

It needs only the ledger and the children. It gathers the facts for each resource, and
`external/warrants.py` says whether they allow a delete.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.declare.controller import Hook, Policies
from tenure.lifecycle.external import warrants
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.external.updates import SOON
from tenure.lifecycle.ledger.annotation import LEDGER
from tenure.lifecycle.ledger.format import DELETION_POLICY, Entry
from tenure.lifecycle.outcomes import Failure, NotInstalled, Wait, describe
from tenure.lifecycle.reconcile.children import Children, label_of
from tenure.lifecycle.reconcile.context import ReconcileContext
from tenure.lifecycle.reconcile.hooks import asked_policy, policy_for, run_hook
from tenure.lifecycle.state.ownership import Ownership
from tenure.lifecycle.state.reads import name_some
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.users import all_users, ancestors, guards_on
from tenure.runtime.logs import log


class Teardown:
    def __init__(
        self, scope: Scope, children: Children, externals: Externals, context: ReconcileContext
    ) -> None:
        self._scope = scope
        self._transaction = scope.transaction
        self._children = children
        self._externals = externals
        self._context = context

    async def remove_all(self, deleting_since: float) -> None:
        """Removes children and resources in reverse order of creation.

        Guarantees: nothing goes before the gate has opened and the last user has gone, and it returns only
        once everything has been seen to be gone or has a tombstone.

        Caveat: a copy of another cluster's object drops its entries and touches none of their resources.
        """
        scope = self._scope
        await self._gate()
        await self._children.look_again(deleting_since)
        stated = await self._policies()
        if guards_on(scope.obj) and (not self._transaction.ledger.empty or await self._children.exist()):
            await self._wait_for_users()
        while entries := self._transaction.ledger.entries:
            await self._remove_children_but(_children_after(entries))
            entry = entries[-1]
            unmet = await self._externals.release(entry, self._case("OwnerDeleted", entry, stated))
            if unmet == "unused":
                raise _in_use(scope.obj)
            if unmet:
                self._externals.entries.drop(entry)
                note = f"{entry.slot}: {entry.id or 'the resource'} stays, as another cluster holds it"
                scope.event("HeldElsewhere", note, warning=False)
        if self._transaction.ledger.lost and stated not in ("retain", "observe"):
            raise Failure(
                "LedgerMissing",
                f"the object has lost its {LEDGER}, so what it holds at its provider is unknown; put the "
                f"annotation back, or clean up by hand and annotate the object with {DELETION_POLICY}=retain",
            )
        await self._children.remove(lambda ownership, child: True)
        self._children.wait_for_lost_creates()
        await self._lift_undeclared_guards(self._transaction.stored.all_guards())

    async def prune(self) -> None:
        """After the controller's function has returned, removes what it no longer asked for."""
        scope, entries, errors = self._scope, self._externals.entries, self._context.errors
        ledger = self._transaction.ledger
        omitted = [entry for entry in ledger.entries if entry.slot not in entries.asked]
        # A missing CRD is an answer, as None is. That is good enough for children, which hold no data.
        children_known = all(isinstance(error, NotInstalled) for error in errors)
        earlier = _children_after(ledger.entries[: ledger.entries.index(omitted[-1]) + 1]) if omitted else ()
        if children_known:
            await self._children.prune(keep=earlier)
        kept: list[str] = []
        replacing = False
        for entry in reversed(omitted):
            # A later resource that was replaced too, and is still there, may stand on this one.
            if (entry.replaced and replacing) or not await self._drop_slot(entry):
                kept.append(entry.slot)
                replacing = replacing or entry.replaced is not None
        if not (errors or kept or self._externals.unsettled):
            finalizer = scope.services.controller.finalizer
            scope.services.replacements.moved(scope.obj, finalizer, scope.dependencies.replacing)
        if errors and (kept or not children_known):
            spared = [*kept, *([] if children_known else await self._children.unasked())]
            if spared:
                raise _not_pruned(spared, errors[0]) from errors[0]
        if children_known and not kept:
            if earlier:
                await self._children.prune(keep=())
            entries.forget_old_children(self._children.earlier)
            unused = [ref for ref in ledger.guards if ref not in scope.dependencies.used]
            # The driver of a slot that was kept has not said which shared credentials it needs.
            if not any(map(ledger.entry, self._context.kept)):
                self._transaction.drop_guards(set(unused) - await self._lift_undeclared_guards(unused))

    async def _drop_slot(self, entry: Entry) -> bool:
        """Returns whether the entry has gone."""
        if not entry.may_hold and not self._context.errors:
            self._externals.entries.drop(entry)
            return True
        # The hooks are asked only where their answer can matter.
        verdict = warrants.judge(self._case("SlotDropped", entry, None))
        if verdict == "omissible":
            why = (
                f"{entry.replaced} has been replaced"
                if entry.replaced
                else f"{entry.slot} is no longer asked for"
            )
            note = f"{why}, but {entry.id or 'it'} holds data and is kept"
            self._scope.event("SlotKept", f"{note}; the controller can call ctx.drop, ctx.keep or ctx.rename")
        if verdict in ("holder", "clean", "omissible"):
            return False
        if entry.replaced and not await self._all_have_moved(entry):
            return False
        closed = None
        try:
            await self._gate()
        except (Wait, Failure) as error:
            closed = error
        case = self._case(
            "SlotDropped",
            entry,
            await self._policies(),
            gate_open=closed is None,
            users_moved=bool(entry.replaced),
        )
        if await self._externals.release(entry, case):
            raise closed or _in_use(self._scope.obj)
        return True

    async def _all_have_moved(self, entry: Entry) -> bool:
        """The object stays ready meanwhile, since its users may wait for that before they move."""
        scope = self._scope
        if entry.replaced in self._context.kept:
            return False
        if entry.replaced not in self._externals.entries.asked:
            return not guards_on(scope.obj)
        self._externals.recheck(SOON / 5)
        if scope.memory.settled_at != scope.obj.metadata.resource_version:
            return False  # The stored status may still show the old resource.
        stores = await scope.services.sight.stores(time.monotonic()) if guards_on(scope.obj) else ()
        behind = scope.services.replacements.behind(stores, scope.obj)
        if behind != []:
            who = name_some(behind) if behind else "the users that another process serves"
            scope.event("Replacing", f"{entry.replaced}: {entry.id} stays for {who}", warning=False)
        return behind == []

    def _case(
        self,
        occasion: warrants.Occasion,
        entry: Entry,
        stated: Policies,
        *,
        gate_open: bool = True,
        users_moved: bool = False,
    ) -> warrants.Case:
        driver = self._scope.services.drivers.get(entry.driver)
        slot = entry.replaced or entry.slot
        return warrants.Case(
            occasion=occasion,
            policy=policy_for(slot, stated, entry.policy),
            holder=not self._transaction.is_copy,
            gate_open=gate_open,
            has_users=bool(guards_on(self._scope.obj)) and not users_moved,
            clean=not self._context.errors,
            stateful=driver is not None and driver.stateful,
            dropped_explicitly=slot in self._context.dropped,
        )

    async def _gate(self) -> None:
        await self._ask("gate", self._scope.services.controller.gate)

    async def _ask(self, name: str, hook: Hook[Any, Any] | None) -> Any:
        scope, left_out = self._scope, len(self._scope.reads.left_out)
        answer = await run_hook(name, hook, scope.obj, self._context)
        if (incomplete := scope.reads.incomplete_since(left_out)) and not asked_policy(scope.obj):
            raise incomplete
        return answer

    async def _policies(self) -> Policies:
        obj, controller = self._scope.obj, self._scope.services.controller
        stated: Policies = (
            asked_policy(obj)
            or await run_hook("policy", controller.policy_of, obj)
            or await self._ask("policy", controller.policy)
        )
        return stated

    async def _wait_for_users(self) -> None:
        """Whoever uses the object uses all that it holds. Its own descendants would wait for ever, though."""
        sight, obj = self._scope.services.sight, self._scope.obj
        stores = await sight.stores(time.monotonic()) if await self._children.exist() else ()
        lines = [set(ancestors(stores, user)) for user in all_users(stores, obj) or ()]
        if lines and all(obj.metadata.uid in line for line in lines):
            await self._children.remove(lambda _, child: any(child.metadata.uid in line for line in lines))
        raise _in_use(obj)

    async def _remove_children_but(self, earlier: Collection[str]) -> None:
        def is_later(ownership: Ownership, child: Resource) -> bool:
            return not ownership.owned.last and label_of(child) not in earlier

        await self._children.remove(is_later)

    async def _lift_undeclared_guards(self, refs: Iterable[Ref]) -> set[Ref]:
        """Nothing watches a kind that has left `uses=`. Returns those whose guards we may no longer lift."""
        scope, left = self._scope, set()
        for ref in {ref for ref in refs if not scope.services.guards.declares(ref)}:
            try:
                await scope.services.guards.lift_undeclared(ref)
            except ApiError as error:
                if error.code != 403:
                    raise
                left.add(ref)
                note = f"cannot lift the guard on {ref}; allow get and patch on it, or remove the finalizer"
                log.warning(note, object=str(scope.obj.ref), error=describe(error))
                scope.event("GuardLeft", note)
        return left


def _children_after(entries: Sequence[Entry]) -> set[str]:
    """The children that must outlast the last of these entries."""
    return {label for entry in entries for label in entry.after}


def _in_use(obj: Resource) -> Wait:
    return Wait("InUse", f"waiting for its users to go, which hold it with {', '.join(guards_on(obj))}")


def _not_pruned(spared: Sequence[str], error: BaseException) -> TenureError:
    names = ", ".join(spared[:5]) + (f" and {len(spared) - 5} more" if spared[5:] else "")
    message = f"kept {names}: not asked for, but perhaps only because of this error"
    return Wait("NotPruned", message, seconds=5) if isinstance(error, Wait) else Failure("NotPruned", message)
