"""One pass over one object, living or deleting."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import Any, TypeVar

from tenure.kube.model.base import Model, replace
from tenure.kube.model.decoding import Undecodable
from tenure.lifecycle.declare.controller import Hook
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.ledger.format import LEDGER
from tenure.lifecycle.outcomes import Failure, Paused, Wait, describe
from tenure.lifecycle.reconcile.children import Children
from tenure.lifecycle.reconcile.context import Context
from tenure.lifecycle.reconcile.moves import being_moved, is_moving, moved_child, seconds_for_mover
from tenure.lifecycle.reconcile.teardown import asked_policy, prune, tear_down
from tenure.lifecycle.state.current import Gone, Subject
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log

V = TypeVar("V")


class Pass:
    """`run` returns when the object is settled or released, and otherwise raises why it is not."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._controller = subject.services.controller
        self._children = Children(subject)
        self._externals = Externals(subject)
        self._context = Context(subject, self._children, self._externals)

    @property
    def status(self) -> Model | None:
        """What the controller's function returned or published."""
        return self._context._published

    async def run(self) -> None:
        subject = self._subject
        if subject.obj.deleting and not await self._holds_anything():
            return None
        await self._ask(self._controller.pause)
        if is_moving(subject.obj) or (moved := await moved_child(subject, self._children)):
            if subject.obj.deleting:
                return await self._leave_to_mover()
            raise Paused("the object is being moved") if is_moving(subject.obj) else being_moved(moved)
        await self._open_ledger()
        try:
            await (self._delete() if subject.obj.deleting else self._live())
        except (Stale, Gone, Paused):
            raise
        except Exception:
            await self._save_progress()
            raise

    async def _live(self) -> None:
        subject, obj = self._subject, self._subject.obj
        if isinstance(obj, Undecodable):
            raise Failure("Undecodable", f"the object cannot be read: {obj.error}", permanent=True)
        if problems := [str(problem) for problem in obj.problems() if not problem.warning]:
            raise Failure("InvalidSpec", "; ".join(problems), permanent=True)
        asked_policy(obj)
        self._context._may_act = True
        status = await self._controller.function(obj, self._context)
        self._context._may_act = False
        if status is not None:
            self._context.publish(status)
        if subject.ledger.lost:
            subject.ledger = replace(subject.ledger, lost=None)
        await prune(subject, self._children, self._externals)
        await self._settle()

    async def _delete(self) -> None:
        subject = self._subject
        await self._ask(self._controller.gate)
        await self._children.look_again(subject.memory.deleting_since or time.monotonic())
        await tear_down(subject, self._children, self._externals, await self._ask(self._controller.policy))
        await subject.store(hold=False)

    async def _leave_to_mover(self) -> None:
        subject = self._subject
        if seconds := seconds_for_mover(subject.obj, subject.services.settings.time_scale):
            raise Wait("BeingMoved", "nothing is released; waiting for clusterctl to finish", seconds=seconds)
        log.info("let go without releasing anything, as it has moved", object=str(subject.obj.ref))
        await subject.store(hold=False)

    async def _open_ledger(self) -> None:
        subject, inherit = self._subject, self._controller.inherit
        subject.open_ledger()
        self._externals.entries.recall()
        if not subject.unaccounted:
            return
        if inherit is None or isinstance(subject.obj, Undecodable) or asked_policy(subject.obj):
            subject.ledger = replace(subject.ledger, lost=datetime.now(UTC))
            return
        for legacy in await inherit(subject.obj, self._context):
            await self._externals.inherit(legacy)
        await subject.store(hold=True)

    async def _settle(self) -> None:
        """Stores what the pass has noted. The finalizer stays exactly as long as something needs it."""
        subject = self._subject
        if self._controller.hold or not subject.ledger.empty or await self._children.exist():
            await subject.commit()
        else:
            await subject.store(hold=False)

    async def _save_progress(self) -> None:
        subject = self._subject
        try:
            if not subject.obj.deleting:
                await self._settle()
            elif LEDGER in subject.obj.metadata.annotations:
                await subject.store(hold=True)
        except (Stale, Gone):
            raise
        except Exception as error:
            # The first error is the one to show. This one brings a retry whatever that one says.
            subject.unsaved = True
            log.warning("cannot store the finalizer", object=str(subject.obj.ref), error=describe(error))

    async def _holds_anything(self) -> bool:
        """Children and entries are cleaned up even if someone has taken the finalizer off."""
        subject = self._subject
        return subject.held or LEDGER in subject.obj.metadata.annotations or await self._children.exist()

    async def _ask(self, hook: Hook[Any, V] | None) -> V | None:
        if hook is None:
            return None
        try:
            return await hook(self._subject.obj, self._context)
        except AttributeError:
            # An undecodable object must stay deletable, so a hook that needs its spec does not apply.
            if isinstance(self._subject.obj, Undecodable):
                return None
            raise
