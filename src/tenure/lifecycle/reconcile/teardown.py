"""Teardown: removing what a deleting object holds, and what a living one no longer asks for.

It needs only the ledger and the children. It gathers the facts for each resource, and
`external/warrants.py` says whether they allow a delete.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import replace
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.declare.controller import Hook, Policies
from tenure.lifecycle.external import warrants
from tenure.lifecycle.external.decisions import had_resource
from tenure.lifecycle.external.replies import answer_to
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.external.updates import SOON
from tenure.lifecycle.ledger.annotation import LEDGER
from tenure.lifecycle.ledger.format import Entry, Removed
from tenure.lifecycle.ledger.instructions import instructions_in
from tenure.lifecycle.ledger.policies import DELETION_POLICY, ORPHANED, RETAINED_FOR, is_annotated
from tenure.lifecycle.ledger.states import Copied
from tenure.lifecycle.outcomes import Deferred, Failure, NotInstalled, Wait, describe
from tenure.lifecycle.reconcile.children import protecting, removing
from tenure.lifecycle.reconcile.children.existing import Children, label_of
from tenure.lifecycle.reconcile.context import Context
from tenure.lifecycle.reconcile.function_run import FunctionRun
from tenure.lifecycle.reconcile.hooks import asked_policy, policy_for, run_hook, stated_policy
from tenure.lifecycle.reconcile.intent import Keeping, annotated_keeping, default_keeping, uninstalling
from tenure.lifecycle.reconcile.rehearsal import learn_policies
from tenure.lifecycle.reconcile.succession import Succession
from tenure.lifecycle.state.ownership import HELD_FOR_OWNER, Ownership, controller_of
from tenure.lifecycle.state.reads import name_some
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.users import all_users, ancestors, guards_on


class Teardown:
    def __init__(
        self, scope: Scope, children: Children, externals: Externals, context: Context, run: FunctionRun
    ) -> None:
        self._scope = scope
        self._transaction = scope.transaction
        self._children = children
        self._externals = externals
        self._context = context
        self._run = run
        self.succession = Succession(scope, children, externals.entries)

    async def remove_all(self, deleting_since: float) -> None:
        """Removes children and resources in reverse order of creation.

        Guarantees: nothing goes while the object is protected or has a successor, nor before the gate has
        opened and the last user has gone. It returns only once everything has been seen to be gone, has a
        tombstone, or belongs to the successor.

        Caveat: a copy of another cluster's object drops its entries and touches none of their resources.
        """
        scope, transaction, children = self._scope, self._transaction, self._children
        if await children.were_orphaned():
            await scope.current.write({ORPHANED: "true"})
        passed, by_default = await self._pass_on_or_wait(deleting_since)
        if passed:
            await removing.remove(children, lambda ownership, child: not ownership.stateful)
            # The ledger stays for as long as an owner or a user may need to see where the resources went.
            await self._wait_for_users(deleting_since)
            await self.succession.wait_for_former_users()
            return
        try:
            await self._gate()
        except Wait:
            # With its CRD deleted, the gate may never open. The object goes anyway, and removes nothing.
            if not await uninstalling(scope, deleting_since):
                raise
            children.all_stay = True
        await children.look_again(deleting_since)
        keeping, annotations = annotated_keeping(scope) or by_default, scope.obj.metadata.annotations
        holds_data = await children.exist(stateful=True)
        far_away = any(each.anywhere and each.is_custom for each in scope.services.children.values())
        at_stake = transaction.ledger.entries or children.all_stay or holds_data or far_away
        if at_stake and ORPHANED not in annotations:
            keeping = await uninstalling(scope, deleting_since) or keeping
        stated = "retain" if keeping else await self._policies()
        if not transaction.is_copy:
            await learn_policies(scope, [e for e in transaction.ledger.entries if _is_open(e, stated)])
        children.keeping = keeping or await self._keeping_by_policy(stated)
        if not children.keeping:
            await protecting.stop_if_any_is_protected(children)
        if not children.keeping and is_annotated(annotations, "delete"):
            await protecting.pass_retain_down(children, retains=False)
        if RETAINED_FOR in annotations:
            await scope.dependencies.retain()
        if not transaction.ledger.empty or await children.exist():
            await self._wait_for_users(deleting_since)
        if children.keeping and not keeping:
            # The entry that keeps them may be dropped before a wait, so they are let go first.
            await removing.remove(
                children, lambda o, child: o.stateful and not (o.owned.parent or child.deleting)
            )
        while entries := transaction.ledger.entries:
            await self._remove_children_but(_children_after(entries))
            entry = entries[-1]
            # A user that came meanwhile shows in the guards.
            unmet = await self._release(
                "OwnerDeleted", entry, stated, keeping, has_users=bool(guards_on(scope.obj))
            )
            if unmet == "unused":
                raise _in_use(scope.obj)
            if not unmet and entry.may_hold and entry.id:
                transaction.note_removed(self._as_removed(entry, stated))
            if unmet:
                self._externals.entries.drop(entry)
                note = f"{entry.slot}: {entry.id or 'the resource'} stays, as another cluster holds it"
                scope.event("HeldElsewhere", note, warning=False)
        if transaction.ledger.lost and stated not in ("retain", "observe"):
            raise Failure(
                "LedgerMissing",
                f"the object has lost its {LEDGER}, so what it holds at its provider is unknown; put the "
                f"annotation back, or clean up by hand and annotate the object with {DELETION_POLICY}=retain",
            )
        await removing.remove(children, lambda ownership, child: True)
        children.wait_for_lost_creates()
        await self._lift_undeclared_guards(transaction.stored.all_guards())

    async def _pass_on_or_wait(self, deleting_since: float) -> tuple[bool, Keeping | None]:
        """Returns whether a successor has taken everything, and otherwise a default that retains."""
        scope, ledger = self._scope, self._transaction.ledger
        if await self.succession.pass_on():
            return True, None
        holds_data = any(map(scope.services.is_stateful, ledger.held_by(scope.obj.ref)))
        holds_data = holds_data or any(
            each.stateful and not each.owned.parent for each, _ in await self._children.own()
        )
        # An object that has a controlling owner is renamed by that owner, which creates the new one first.
        if holds_data and scope.current.exists and not controller_of(scope.obj):
            settings = scope.services.settings
            until = deleting_since + settings.successor_within * settings.time_scale
            if (left := until - time.monotonic()) > 0:
                raise Deferred("Deleting", "waiting a moment for a successor", seconds=left)
            if await self.succession.pass_on(since=until):
                return True, None
        # A copy releases nothing, so it needs no protection. Nor does an object that has only what must go.
        must_go = ledger.entries and not any(map(scope.services.is_retainable, ledger.entries))
        exempt = self._transaction.is_copy or (must_go and not scope.services.children)
        keeping = None if exempt else await default_keeping(scope, holds_data=holds_data)
        stays = keeping or annotated_keeping(scope) or exempt
        if holds_data and scope.current.exists and not (stays or controller_of(scope.obj)):
            await self.succession.wait_if_meant()
        await self.succession.wait_for_former_users()
        return False, keeping

    def _as_removed(self, entry: Entry, stated: Policies) -> Removed:
        assert entry.id
        verdict = warrants.judge_recorded(self._case("OwnerDeleted", entry, stated, has_users=False), entry)
        what = f"{entry.slot}: {entry.id}, which was {'retained' if isinstance(verdict, str) else 'deleted'}"
        if entry.replaced or not self._scope.services.is_stateful(entry):
            return Removed(what=what)
        state = Copied(previous=entry.id)
        blank = Entry(
            slot=entry.slot, driver=entry.driver, site={}, marker=entry.marker, policy="observe", state=state
        )
        return Removed(what=what, entry=replace(blank, place=entry.place))

    async def _keeping_by_policy(self, stated: Policies) -> Keeping | None:
        """Stateful children stay with any data that is retained, as a volume is useless without its key."""
        if stated == "retain":
            return Keeping("retained", "as the deletion policy is retain")
        for entry in self._transaction.ledger.entries:
            if entry.may_hold and self._scope.services.is_stateful(entry):
                case = self._case("OwnerDeleted", entry, stated, has_users=False)
                if warrants.judge_recorded(case, entry) in ("policy", "made"):
                    return Keeping("retained", f"as {entry.slot} is retained")
        child = await protecting.one_that_retains(self._children)
        return Keeping("retained", f"as {child.ref} retains a resource") if child else None

    async def prune(self) -> None:
        """After the controller's function has returned, removes what it no longer asked for.

        What holds data is kept instead. The object is then not ready, since the function may be using a new,
        empty resource in its place.
        """
        scope, entries, errors = self._scope, self._externals.entries, self._run.errors
        ledger = self._transaction.ledger
        omitted = [
            e for e in ledger.entries if e.slot not in entries.asked and not isinstance(e.state, Copied)
        ]
        # `NotInstalled` only says that there are no such objects, so disposable children may still go.
        children_known = all(isinstance(error, NotInstalled) for error in errors)
        earlier = _children_after(ledger.entries[: ledger.entries.index(omitted[-1]) + 1]) if omitted else ()
        if children_known:
            if await removing.would_prune_data(self._children):
                self._children.keeping = await default_keeping(scope, holds_data=True)
            await removing.prune(self._children, keep=earlier)
        if instructions_in(scope.obj.metadata).reports_drift and (held := [e for e in omitted if e.may_hold]):
            raise self._externals.drifted(f"{_some([e.slot for e in held])} is no longer asked for")
        kept: list[Entry] = []
        for entry in reversed(omitted):
            # A replaced resource stays while a later replaced resource does, which may depend on it.
            if (entry.replaced and any(each.replaced for each in kept)) or not await self._drop_slot(entry):
                kept.append(entry)
        if not (errors or kept or self._externals.unsettled):
            finalizer = scope.services.controller.finalizer
            scope.services.replacements.moved(scope.obj, finalizer, scope.dependencies.replacing)
        if errors and (kept or not children_known):
            spared = [
                *(e.slot for e in kept),
                *([] if children_known else await removing.unasked(self._children)),
            ]
            if spared:
                raise _not_pruned(spared, errors[0]) from errors[0]
        if children_known and not kept:
            if earlier:
                await removing.prune(self._children, keep=())
            entries.forget_old_children(self._children.earlier)
        forgotten = [entry for entry in kept if not entry.replaced and not self._transaction.is_copy]
        if forgotten:
            raise Failure(
                "SlotKept",
                f"{_some([f'{e.slot} ({e.id})' if e.id else e.slot for e in forgotten])} is no longer asked "
                "for, but may hold data and is kept; the controller can rename, keep or drop the slot",
            )
        for entry in ledger.entries:
            if isinstance(entry.state, Copied) and entry.slot not in entries.asked:
                if entry.slot not in self._run.dropped and answer_to(scope.obj, entry.token) != "none":
                    raise Failure("HadResource", f"{entry.slot}: {had_resource(entry, entry.state.previous)}")
                entries.drop(entry)
        if unasked := await removing.unasked(self._children, stateful=True):
            raise Failure(
                "ChildKept",
                f"{_some(unasked)} is no longer asked for, but may hold data and is kept; delete it by hand, "
                "or have the controller call ctx.discard, or declare it with stateful=False or prune=False",
            )
        # The driver of a slot that was kept or only listed has not said which shared credentials it needs.
        unasked_driver = self._externals.used_listing or any(map(ledger.entry, self._run.kept))
        if children_known and not kept and not unasked_driver:
            unused = [ref for ref in ledger.guards if ref not in scope.dependencies.used]
            self._transaction.drop_guards(set(unused) - await self._lift_undeclared_guards(unused))

    async def _drop_slot(self, entry: Entry) -> bool:
        """Returns whether the entry has gone."""
        scope = self._scope
        if not entry.may_hold and not self._run.errors:
            self._externals.entries.drop(entry)
            return True
        # The hooks are asked only where their answer can matter.
        verdict = warrants.judge(self._case("SlotDropped", entry, None, has_users=False))
        if verdict == "omissible" and entry.replaced:
            note = f"{entry.replaced} has been replaced, but {entry.id or 'it'} holds data and is kept"
            scope.event("SlotKept", f"{note}; the controller can call ctx.drop")
        if verdict in ("holder", "clean", "omissible"):
            return False
        if entry.replaced and not await self._all_have_moved(entry):
            return False
        self._externals.confirm_unlisted()
        closed = None
        try:
            await self._gate()
        except (Wait, Failure) as error:
            closed = error
        keeping = annotated_keeping(scope)
        try:
            keeping = keeping or await default_keeping(scope, holds_data=scope.services.is_stateful(entry))
        except Wait as wait:
            # Protection is for data. A disposable resource still follows its spec.
            if scope.services.is_stateful(entry):
                raise Wait(
                    wait.reason, f"{entry.slot} has been dropped, but {wait}", seconds=wait.seconds
                ) from None
        stated = "retain" if keeping else await self._policies()
        used = not entry.replaced and await self._is_used(time.monotonic())
        if await self._release(
            "SlotDropped", entry, stated, keeping, gate_open=closed is None, has_users=used
        ):
            raise closed or _in_use(scope.obj)
        return True

    async def _all_have_moved(self, entry: Entry) -> bool:
        """The object stays ready meanwhile, since its users may wait for that before they move."""
        scope, now = self._scope, time.monotonic()
        if entry.replaced in self._run.kept:
            return False
        if entry.replaced not in self._externals.entries.asked:
            return not await self._is_used(now)
        self._externals.recheck(SOON / 5)
        if scope.memory.settled_at != scope.obj.metadata.resource_version:
            return False  # The stored status may still show the old resource.
        stores = await scope.services.user_finder.stores(now) if await self._is_used(now) else ()
        behind = scope.services.replacements.behind(stores, scope.obj)
        if behind != []:
            who = name_some(behind) if behind else "the users that another process serves"
            scope.event("Replacing", f"{entry.replaced}: {entry.id} stays for {who}", warning=False)
        return behind == []

    async def _release(
        self,
        occasion: warrants.Occasion,
        entry: Entry,
        stated: Policies,
        keeping: Keeping | None,
        **facts: bool,
    ) -> warrants.Condition | None:
        case = self._case(occasion, entry, stated, **facts)
        cause, because = keeping or ("retained", "as asked")
        return await self._externals.release(entry, case, cause, because)

    def _case(
        self,
        occasion: warrants.Occasion,
        entry: Entry,
        stated: Policies,
        *,
        has_users: bool,
        gate_open: bool = True,
    ) -> warrants.Case:
        return warrants.Case(
            occasion=occasion,
            policy=policy_for(entry, stated) if self._scope.services.is_retainable(entry) else "delete",
            holder=not self._transaction.is_copy,
            gate_open=gate_open,
            has_users=has_users,
            clean=not self._run.errors,
            stateful=self._scope.services.is_stateful(entry),
            dropped_explicitly=(entry.replaced or entry.slot) in self._run.dropped,
            consent=is_annotated(self._scope.obj.metadata.annotations, "delete"),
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
        stated: Policies = await self._ask("policy", self._scope.services.controller.policy)
        return stated

    async def _is_used(self, since: float) -> bool:
        """Guards show users in other processes. The index shows users whose guards someone has dropped."""
        obj = self._scope.obj
        return bool(guards_on(obj) or await self._scope.services.user_finder.users(obj, since))

    async def _wait_for_users(self, since: float) -> None:
        """Waits until nothing uses the object. Users that are its own descendants are deleted first."""
        user_finder, obj = self._scope.services.user_finder, self._scope.obj
        if HELD_FOR_OWNER in obj.metadata.finalizers:
            raise Wait("InUse", f"waiting for its owner, which holds it with {HELD_FOR_OWNER}")
        if not await self._is_used(since):
            return
        stores = await user_finder.stores(time.monotonic()) if await self._children.exist() else ()
        lines = [set(ancestors(stores, user)) for user in all_users(stores, obj) or ()]
        if lines and all(obj.metadata.uid in line for line in lines):
            await removing.remove(
                self._children, lambda _, child: any(child.metadata.uid in line for line in lines)
            )
        if guards_on(obj):
            raise _in_use(obj)
        # These users have no guard, whose removal would wake the object, so it polls.
        raise Wait(
            "InUse", f"waiting for {name_some(await user_finder.users(obj, time.monotonic()))}", seconds=2
        )

    async def _remove_children_but(self, earlier: Collection[str]) -> None:
        def is_later(ownership: Ownership, child: Resource) -> bool:
            return not ownership.owned.last and label_of(child) not in earlier

        await removing.remove(self._children, is_later)

    async def _lift_undeclared_guards(self, refs: Iterable[Ref]) -> set[Ref]:
        """Lifts guards on kinds that are no longer in `uses=`. Returns the objects that RBAC protects."""
        scope, left = self._scope, set()
        for ref in {ref for ref in refs if not scope.services.guards.declares(ref)}:
            try:
                await scope.services.guards.lift_undeclared(ref)
            except ApiError as error:
                if error.code != 403:
                    raise
                left.add(ref)
                advice = "allow get and patch on it, or remove the finalizer"
                scope.warn("GuardLeft", f"cannot lift the guard on {ref}; {advice}: {describe(error)}")
        return left


def _is_open(entry: Entry, stated: Policies) -> bool:
    """Whether the entry's policy is the one that the function passes to `ctx.external`."""
    return entry.may_hold and not stated_policy(stated, entry.replaced or entry.slot, entry.place)


def _children_after(entries: Sequence[Entry]) -> set[str]:
    """The children that must outlast the last of these entries."""
    return {label for entry in entries for label in entry.after}


def _in_use(obj: Resource) -> Wait:
    guards = f", which hold it with {', '.join(guards_on(obj))}" if guards_on(obj) else ""
    return Wait("InUse", f"waiting for its users to go{guards}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def _not_pruned(spared: Sequence[str], error: BaseException) -> TenureError:
    message = f"kept {_some(spared)}: not asked for, but perhaps only because of this error"
    return Wait("NotPruned", message, seconds=5) if isinstance(error, Wait) else Failure("NotPruned", message)
