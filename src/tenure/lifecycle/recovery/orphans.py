"""Children whose owner was removed by force, so that no reconcile will come for them.

A terminating child is freed of its finalizer. A living one in another namespace, which no garbage collector
removes, is marked and reported.
"""

from __future__ import annotations

import time

from tenure.kube.errors import TenureError
from tenure.kube.model.decoding import Undecodable, stand_in
from tenure.kube.model.resource import Meta, Resource
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.external.warrants import Case
from tenure.lifecycle.ledger.finalizers import remove_finalizers
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.outcomes import Wait, describe
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.context import Context
from tenure.lifecycle.reconcile.function_run import FunctionRun
from tenure.lifecycle.reconcile.moves import seconds_for_mover
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.ownership import KEPT, OWNER_MISSING, Ownership
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key, key_of


class Orphans:
    """A living child without an owner is left alone: a restore may be about to bring the owner back."""

    def __init__(self, services: Services, ownership: Ownership) -> None:
        self._services = services
        self._ownership = ownership
        self._finalizer = ownership.finalizer
        namespace, assigned = "" if ownership.anywhere else None, ownership.kind in services.child_watches
        self._children = services.cache.informer(ownership.kind, namespace, assigned=assigned).store
        self._owners = services.cache.informer(services.controller.kind, assigned=True).store
        self._children.listeners.append(self._on_child)
        self._owners.listeners.append(self._on_owner)
        self.queue = Queue(self._review, workers=4, time_scale=services.settings.time_scale)

    def _on_child(self, old: Resource | None, child: Resource | None) -> None:
        if child and (self._is_held(child) or (old is None and self._may_be_stranded(child))):
            self.queue.add(key_of(child))
        elif old and not child:
            self.queue.discard(key_of(old))

    def _on_owner(self, old: Resource | None, new: Resource | None) -> None:
        if old and new is None:
            for child in self._children.view(self._ownership.index).get(key_of(old)):
                self._on_child(None, child)

    async def _review(self, key: Key) -> None:
        child = self._children.objects.get(key)
        if child is None or not self._is_here(child):
            self.queue.forget(key)
            return
        try:
            if self._is_held(child):
                await self._free_if_orphaned(child)
            elif self._may_be_stranded(child):
                await self._report_if_stranded(child)
        except Stale:
            self.queue.retry(key, cap=5)
        except Exception as error:
            self._services.recorder.record(
                child, "Orphaned", describe(error), warning=not isinstance(error, Wait)
            )
            log.warning("cannot release an orphan yet", object=str(child.ref), error=describe(error))
            self.queue.retry(key, cap=60)

    def _is_held(self, child: Resource) -> bool:
        return child.deleting and self._finalizer in child.metadata.finalizers

    def _may_be_stranded(self, child: Resource) -> bool:
        key, served = self._ownership.owner_key(child), self._services.settings.namespace
        if key is None or key[0] in ("", child.namespace) or served not in ("", key[0]):
            return False
        return (
            key not in self._owners.objects and not {OWNER_MISSING, KEPT} & child.metadata.annotations.keys()
        )

    async def _report_if_stranded(self, child: Resource) -> None:
        services, key = self._services, self._ownership.owner_key(child)
        if key and await services.cache.read(services.controller.kind, *key) is None:
            note = f"its owner {services.controller.kind.ref(*key)} has gone; delete it if it is not wanted"
            await services.cache.patch(child, {"metadata": {"annotations": {OWNER_MISSING: note}}})
            log.warning(note, object=str(child.ref))
            services.recorder.record(child, "OwnerMissing", note, warning=True)

    def _is_here(self, child: Resource) -> bool:
        """A child that is assigned to a process is left to it, and any other child to whichever is first."""
        assignment = self._services.cache.assignment
        return assignment is None or assignment.has(child) or assignment.label not in child.metadata.labels

    async def _free_if_orphaned(self, child: Resource) -> None:
        services, owner_key = self._services, self._ownership.owner_key(child)
        if owner_key is None:
            return
        scale, kind = services.settings.time_scale, services.controller.kind
        owner = self._owners.objects.get(owner_key)
        if not (owner and self._ownership.is_child(child, owner)):
            owner = await services.cache.read(kind, *owner_key)
        if owner and self._ownership.is_child(child, owner):
            if not owner.deleting:
                services.recorder.record(child, "InUse", f"waiting for {owner.ref} to be deleted")
            self.queue.add_after(key_of(child), 60 * scale)
            return
        if not services.mover.is_moving(child):
            await self._release_externals(
                child, stand_in(kind, Meta(namespace=owner_key[0], name=owner_key[1]))
            )
        elif seconds := seconds_for_mover(services, child):
            self.queue.add_after(key_of(child), seconds)
            return
        await remove_finalizers(services.cache, child, [self._finalizer])
        log.info("released an orphan", object=str(child.ref))

    async def _release_externals(self, child: Resource, owner: Resource) -> None:
        """The ledger went with the owner, so each try starts again from what the hook says."""
        hook = self._ownership.owned.orphaned
        if hook is None or isinstance(child, Undecodable):
            return
        memory = Memory(key_of(owner), lambda key, cause: self.queue.add(key_of(child)))
        scope = Scope(self._services, owner, memory, exists=False, events_on=child)
        externals = Externals(scope)
        try:
            definitions, now = self._services.definitions, time.monotonic()
            going = [await definitions.is_going(each.__kind__, now) for each in (child, owner)]
            for legacy in await hook(child, Context(scope, Children(scope), externals, FunctionRun())):
                await externals.inherit(legacy)
            for entry in reversed(scope.transaction.ledger.entries):
                await externals.release(entry, _case(entry, going=any(going)))
        except Wait as wait:
            raise Wait(wait.reason, scope.reads.redact(describe(wait))) from None
        except Exception as error:
            raise TenureError(scope.reads.redact(describe(error))) from None
        finally:
            for topic in scope.reads.topics:
                self._services.cache.interests.discard(topic, memory)


def _case(entry: Entry, *, going: bool) -> Case:
    """The owner has gone, with its gate and its users. If a CRD is `going`, nobody aimed at the child."""
    policy = "retain" if going else entry.policy
    return Case(occasion="OwnerDeleted", policy=policy, holder=True, gate_open=True, has_users=False)
