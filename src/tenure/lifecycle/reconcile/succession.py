"""A rename: an object passes its resources and children to a successor that has `tenure.dev/moved-from`.

The old object's reconcile does all of it, in steps that can each be repeated after a crash:

1. It names the successor in its own ledger. From then on it calls no provider.
2. It writes tombstones: `passed` under its own name, and `received` under the successor's.
3. It gives its children to the successor.
4. It stores the successor's ledger and finalizer, in one guarded write.
5. It empties its own ledger.

Until step 4 the successor only waits, so it never starts on an empty resource. Nothing is sent to a provider:
a resource keeps the old object's marker, as the entry's `carried`, until the successor has marked it.

A rollback is a rename too. Its successor has no annotation, and is known by having a former name.
"""

from __future__ import annotations

from functools import reduce

from tenure.kube.model.base import replace
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.external import attempts
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.ledger.annotation import dump_ledger, ledger_key, ledger_text, parse_ledger, readable
from tenure.lifecycle.ledger.format import Entry, Ledger
from tenure.lifecycle.ledger.instructions import MOVED_FROM, Name, instructions_in, may_be_moved_from
from tenure.lifecycle.ledger.markers import derive_marker, place_of
from tenure.lifecycle.ledger.policies import (
    DELETION_POLICY,
    MOVED_TO,
    RETAINED_FOR,
    keeping_annotations,
    with_retained,
)
from tenure.lifecycle.ledger.renames import is_rolled_back, moved_from, names_to_go_back_to
from tenure.lifecycle.ledger.states import Held, Observed, Unseen, Vacant
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.reconcile.children import passed
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.intent import policy_of_namespace
from tenure.lifecycle.reconcile.status import was_ready_at
from tenure.lifecycle.state.reads import name_some
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.transaction import revision_after
from tenure.lifecycle.state.users import awaits_move, guards_on
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log
from tenure.runtime.store import key_of


class Succession:
    def __init__(self, scope: Scope, children: Children, entries: Entries) -> None:
        self._scope, self._children, self._entries = scope, children, entries
        self._transaction = scope.transaction
        self._controller = scope.services.controller

    # The new object.

    async def wait_for_predecessor(self) -> None:
        """Raises while a living object has yet to be given what its `moved-from` names, or a rollback."""
        obj, ledger = self._scope.obj, self._transaction.ledger
        name = instructions_in(obj.metadata).moved_from
        if not (self._controller.drivers or self._controller.owns):
            return
        if not (ledger.entries or ledger.names):
            await self._wait_for_rollback()
        if name is None:
            return
        old_ref = self._controller.kind.ref(*name)
        if old_ref in ledger.former_names(obj.ref):
            return
        old, elsewhere = await self._peek(name), name[0] != obj.namespace
        # Without the old object's consent, the message must not even show whether it exists.
        if old and elsewhere and old.metadata.annotations.get(MOVED_TO) != "/".join(key_of(obj)):
            old = None
        has_own = ledger.entries or (not self._controller.drivers and await self._has_own_children())
        if has_own and old:
            raise _has_own(obj.ref, old_ref)
        if has_own:
            return
        if old and (old.deleting or MOVED_TO in old.metadata.annotations):
            raise Wait("AwaitingMove", f"waiting for {old_ref} to pass its resources on")
        consent = f"{MOVED_TO}={'/'.join(key_of(obj)) if elsewhere else obj.name}"
        if old:
            message = f"{old_ref} passes its resources on once it is deleted, or annotated with {consent}"
        elif elsewhere:
            message = f"{old_ref} must exist and have the annotation {consent}"
        else:
            message = (
                f"{old_ref} does not exist, and has passed nothing on. If its resources were retained, adopt "
                f"them. To go on without them, remove the annotation {MOVED_FROM}"
            )
        raise Wait("AwaitingMove", message)

    async def _wait_for_rollback(self) -> None:
        scope, obj = self._scope, self._scope.obj
        for other in await scope.services.user_finder.moved_from(obj, None, scope.reads.watch):
            theirs = readable(self._text(other))
            if theirs is None or (theirs.passed_to and not theirs.passing):
                continue
            if is_rolled_back(other.ref, other.metadata, obj.metadata) and not await self._has_own_children():
                raise Wait(
                    "AwaitingMove",
                    f"{other.ref} was renamed from this name, and gives the resources back once it is "
                    f"deleted. To start empty instead, remove {MOVED_FROM} from that object",
                )

    async def wait_for_former_users(self) -> None:
        """Before a teardown: objects that still use the old name use these resources too."""
        own = self._transaction.ledger
        for ref in own.former_names(self._scope.obj.ref):
            if (old := await self._peek((ref.namespace, ref.name))) is None:
                continue
            ledger = readable(self._text(old))
            if ledger is None:
                is_used = old.deleting and bool(guards_on(old))
            else:
                # A name can come twice in the list. A deleting object may yet learn what a user has retained.
                is_earlier = ledger.passed_to is not None and len(ledger.names) < len(own.names)
                is_used = is_earlier and (old.deleting or bool(guards_on(old)))
            if is_used:
                raise Wait("InUse", f"waiting for {ref}, its former name, which may still have users")

    async def _has_own_children(self) -> bool:
        children = await self._children.all()
        return any(each.stateful and not passed.was_passed(child) for each, child in children)

    # The old object.

    async def pass_on(self, *, since: float | None = None) -> bool:
        """Returns whether the object has passed everything on. Raises while it has to wait for that.

        With `since`, the search for a successor sees every object that existed at that `time.monotonic()`.
        """
        scope, transaction = self._scope, self._transaction
        if transaction.is_copy or not scope.current.exists:
            return False
        if transaction.ledger.passed_to and not transaction.ledger.passing:
            await self._pass_retained_on(transaction.ledger.passed_to)
            return True
        heir = await self._successor(since)
        if heir is None:
            return False
        if not self._has_received(heir):
            await self._check(heir)
            transaction.revise(replace(transaction.ledger, passed_to=heir.ref, passing=True))
            await transaction.commit()
            await self._deliver(heir)
        ledger = transaction.ledger
        transaction.revise(replace(ledger, entries=(), guards=(), removed=(), loss=None, passing=False))
        await transaction.commit()
        log.info("moved", object=str(scope.obj.ref), to=str(heir.ref))
        scope.event("Moved", f"its resources now belong to {heir.ref}", warning=False)
        return True

    async def wait_if_meant(self) -> None:
        """Before data is deleted: raises while another object's rename is wrong, and may mean this object."""
        scope, obj = self._scope, self._scope.obj
        for other in await scope.services.user_finder.moved_from(obj, None, scope.reads.watch):
            if mistake := await self._mistake_in(other):
                raise Wait(
                    "AwaitingMove",
                    f"nothing is deleted, as {other.ref} {mistake}, and this object may be meant. Correct or "
                    "remove that annotation",
                    seconds=None if scope.services.cache.assignment is None else 15,
                )

    async def _mistake_in(self, other: Resource) -> str | None:
        obj, notes, theirs = self._scope.obj, other.metadata.annotations, readable(self._text(other))
        if other.deleting or (theirs and theirs.passed_to):
            return None
        if notes.get(MOVED_TO) in (obj.name, "/".join(key_of(obj))):
            is_heir = MOVED_FROM in obj.metadata.annotations
            return None if is_heir else f"has {MOVED_TO} where a rename needs {MOVED_FROM}"
        if not awaits_move(other) or was_ready_at(other, other.metadata.generation):
            return None
        names = may_be_moved_from(other.metadata)
        for name in names:
            if await self._peek((obj.namespace, name)) is None:
                return f"has {MOVED_FROM}={name}, which does not exist"
        if not names and notes[MOVED_FROM].rpartition("/")[2] == obj.name:
            return f"has {MOVED_FROM}={notes[MOVED_FROM]}, in another namespace"
        return None

    async def _pass_retained_on(self, successor: Ref) -> None:
        """A user of the old name may retain something after the move, which lives in what has moved."""
        scope, listed = self._scope, self._scope.obj.metadata.annotations.get(RETAINED_FOR)
        heir = await self._peek((successor.namespace, successor.name)) if listed else None
        theirs = readable(self._text(heir)) if heir else None
        if listed and heir and theirs and scope.obj.ref in theirs.former_names(heir.ref):
            both = reduce(with_retained, listed.split(", "), heir.metadata.annotations.get(RETAINED_FOR))
            await scope.current.patch(heir, {"metadata": {"annotations": {RETAINED_FOR: both}}})
            await scope.current.write({RETAINED_FOR: None})

    async def _successor(self, since: float | None) -> Resource | None:
        scope, obj, chosen = self._scope, self._scope.obj, self._transaction.ledger.passed_to
        named = (chosen.namespace, chosen.name) if chosen else instructions_in(obj.metadata).moved_to
        if named is None:
            return await self._one_that_asks(since) if obj.deleting else None
        heir, ref = await self._peek(named), self._controller.kind.ref(*named)
        if heir and chosen and self._has_received(heir):
            return heir
        if heir and not heir.deleting and moved_from(heir.metadata) == key_of(obj):
            return heir
        if heir and chosen and self._takes_back(heir):
            return heir
        if not (chosen or obj.deleting):
            return None
        origin = obj.name if ref.namespace == obj.namespace else "/".join(key_of(obj))
        way_back = "" if chosen else f". To delete this object instead, remove {MOVED_TO}"
        seconds = None if scope.services.cache.assignment is None else 15
        message = f"its resources are kept for {ref}, which must exist with {MOVED_FROM}={origin}{way_back}"
        raise Wait("AwaitingMove", message, seconds=seconds)

    async def _one_that_asks(self, since: float | None) -> Resource | None:
        scope, obj = self._scope, self._scope.obj
        related = await scope.services.user_finder.moved_from(obj, since, scope.reads.watch)
        asking = [e for e in related if obj.name in may_be_moved_from(e.metadata) and not self._has_passed(e)]
        # An annotation stays in Git after its move. It does not take from a later object of the old name.
        heirs = [e for e in asking if not (e.deleting or self._has_received(e))]
        if not heirs:
            return await self._one_that_is_back()
        if len(heirs) > 1:
            names = name_some([each.ref for each in heirs])
            raise Failure("MoveBlocked", f"{names} all have {MOVED_FROM}={obj.name}; leave it on one")
        heir = await self._peek(key_of(heirs[0]))
        if heir is None or moved_from(heir.metadata) != key_of(obj):
            raise Wait("AwaitingMove", f"waiting for {heirs[0].ref}, whose {MOVED_FROM} needs correcting")
        return heir

    async def _one_that_is_back(self) -> Resource | None:
        obj = self._scope.obj
        for ref in names_to_go_back_to(obj.ref, obj.metadata):
            other = await self._peek((ref.namespace, ref.name))
            if other is None or not is_rolled_back(obj.ref, obj.metadata, other.metadata):
                continue
            if self._takes_back(other):
                return other
            raise Failure(
                "MoveBlocked",
                f"the rename seems to be rolled back, but {ref} cannot take these resources as it is. Create "
                f"it anew with {MOVED_FROM}, or remove that annotation from this object to let it be deleted",
            )
        return None

    def _takes_back(self, other: Resource) -> bool:
        """Another namespace has agreed only if its own ledger says that it has passed the resources here."""
        obj, theirs = self._scope.obj, readable(self._text(other))
        if not is_rolled_back(obj.ref, obj.metadata, other.metadata):
            return False
        if theirs and theirs.passed_to:
            return theirs.passed_to == obj.ref
        return other.namespace == obj.namespace and not (theirs and (theirs.entries or theirs.names))

    async def _check(self, heir: Resource) -> None:
        """Raises, before anything has changed, if the move could not be finished."""
        obj, text, serves = self._scope.obj, self._text(heir), self._controller.serves
        theirs = parse_ledger(text) if text else None
        had_own = theirs and (theirs.entries or theirs.passed_to or obj.ref in theirs.former_names(heir.ref))
        if had_own and not self._takes_back(heir):
            raise _has_own(heir.ref, obj.ref)
        if isinstance(heir, Undecodable) or (serves and not serves(heir)):
            raise Failure("MoveBlocked", f"{heir.ref} is not an object that this controller serves")
        if problems := [str(problem) for problem in heir.problems() if not problem.warning]:
            raise Failure("MoveBlocked", f"{heir.ref} is invalid: {'; '.join(problems[:10])}")
        await self._keeping_for(heir)
        if self._transaction.ledger.lost:
            raise Failure("MoveBlocked", "this object has lost its ledger, so what it holds is not known")
        for ownership, child in await self._children.own():
            await passed.check(self._scope, ownership, child, heir)

    async def _deliver(self, heir: Resource) -> None:
        scope, obj, ledger = self._scope, self._scope.obj, self._transaction.ledger
        entries = [await self._passed(entry, heir) for entry in ledger.entries]
        entries += [await self._placed(each, heir) for each in ledger.removed_entries()]
        if heir.namespace != obj.namespace:
            # The successor cannot guard another namespace's objects, and its resources may live in theirs.
            for entry in filter(scope.services.is_stateful, entries):
                await scope.dependencies.retain(entry.marker if entry.may_hold else None)
        for ownership, child in await self._children.own():
            await passed.give(scope, ownership, child, heir)
        names = (*ledger.former_names(obj.ref), obj.ref, heir.ref)
        annotations = await self._keeping_for(heir)
        if RETAINED_FOR in obj.metadata.annotations and RETAINED_FOR not in annotations:
            both = heir.metadata.annotations[RETAINED_FOR], obj.metadata.annotations[RETAINED_FOR]
            annotations[RETAINED_FOR] = with_retained(*both)
        given = replace(
            ledger,
            holder=replace(ledger.holder, uid=heir.metadata.uid),
            revision=revision_after(self._text(heir)),
            entries=tuple(entries),
            names=names,
            passed_to=None,
            passing=False,
            removed=ledger.removed_children(),
        )
        await self._store_on(heir, given, annotations)

    async def _keeping_for(self, heir: Resource) -> dict[str, str]:
        """The successor has no say yet in what becomes of these resources, so what kept them still does."""
        obj, theirs = self._scope.obj, heir.metadata.annotations
        notes = dict(obj.metadata.annotations)
        if heir.namespace != obj.namespace and DELETION_POLICY not in {*notes, *theirs}:
            notes[DELETION_POLICY] = await policy_of_namespace(self._scope, holds_data=True) or "delete"
        return {key: value for key, value in keeping_annotations(notes).items() if key not in theirs}

    async def _store_on(self, heir: Resource, ledger: Ledger, annotations: dict[str, str]) -> None:
        finalizer, meta = self._controller.finalizer, heir.metadata
        metadata = {
            "annotations": {**annotations, ledger_key(meta.annotations, finalizer): dump_ledger(ledger)},
            "finalizers": list(dict.fromkeys([*meta.finalizers, finalizer])),
        }
        self._scope.services.check_lease()
        if await self._scope.current.patch(heir, {"metadata": metadata}) is None:
            raise Stale(f"{heir.ref} has gone")

    async def _passed(self, entry: Entry, heir: Resource) -> Entry:
        """The successor's entry. Its tombstones have been written."""
        scope, given = self._scope, await self._placed(entry, heir)
        if not entry.may_hold:
            return given.with_state(Observed()) if isinstance(entry.state, Observed) else given
        place = await self._entries.tombstones(entry)
        if place.names(entry) and not place.says(entry, "passed"):
            return given.with_state(Vacant(previous=entry.id))
        if isinstance(entry.state, Held):
            # The driver may derive the resource's name from the object's. Absence then proves nothing.
            given = attempts.moved_to(Unseen, attempts.without_doubles(given))
        given = replace(given, carried=entry.carried or entry.marker)
        successor = {MOVED_TO: "/".join(filter(None, key_of(heir)))}
        await scope.services.tombstones.write(scope.obj.ref, entry, "passed", successor)
        await scope.services.tombstones.write(heir.ref, given, "received")
        return given

    async def _placed(self, entry: Entry, heir: Resource) -> Entry:
        """The entry with a marker of the successor's."""
        services, name = self._scope.services, entry.place or entry.slot
        generation = (await services.tombstones.at(place_of(heir.ref, name))).next_generation
        # A replaced resource shares its place with the one that has replaced it.
        sharing = [e.slot for e in self._transaction.ledger.entries if (e.place or e.slot) == name]
        generation += sharing.index(entry.slot) if entry.slot in sharing else len(sharing)
        marker = derive_marker(await services.installation(), heir.ref, name, generation)
        return replace(entry, marker=str(marker), returns=0, carried=None)

    def _has_received(self, heir: Resource) -> bool:
        ledger = readable(self._text(heir))
        if ledger is None or self._scope.obj.ref not in ledger.former_names(heir.ref):
            return False
        if ledger.passed_to == self._scope.obj.ref:
            return False
        # With `moved-to`, a later object of the old name must not take an earlier move for its own.
        return self._transaction.ledger.passing or MOVED_TO not in self._scope.obj.metadata.annotations

    def _has_passed(self, other: Resource) -> bool:
        ledger = readable(self._text(other))
        return ledger is not None and ledger.passed_to is not None

    def _text(self, obj: Resource) -> str | None:
        return ledger_text(obj.metadata.annotations, self._controller.finalizer)

    async def _peek(self, name: Name) -> Resource | None:
        return await self._scope.reads.peek(self._controller.kind, *name)


def moved_away(successor: Ref | None) -> Wait:
    return Wait("MovedAway", f"its resources now belong to {successor}; delete this object", seconds=3600)


def _has_own(heir: Ref, old: Ref) -> Failure:
    return Failure(
        "MoveBlocked",
        f"{heir} has resources of its own, so it cannot take those of {old}. Delete it and create it again "
        f"with {MOVED_FROM} from the start, or remove that annotation",
    )
