"""One reconcile of one object.

`running/runner.py` calls `reconcile`. For a living object it runs the controller's function, whose `ctx`
calls lead to `children/` and `external/`. For a deleting object it runs `teardown.py` instead. The runner
has the result shown with `status.py`, and sets the next wake-up with `running/schedule.py`.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection

from tenure.kube.errors import TenureError
from tenure.kube.model.base import replace
from tenure.kube.model.decoding import Undecodable
from tenure.lifecycle.external import replies
from tenure.lifecycle.external.resources import Externals, held_elsewhere
from tenure.lifecycle.ledger.instructions import PAUSED, UNDELETING, instructions_in
from tenure.lifecycle.ledger.policies import DELETION_POLICY, ORPHANED, is_kept
from tenure.lifecycle.outcomes import Failure, InvalidSpec, Paused, Wait, describe
from tenure.lifecycle.reconcile.children import protecting
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.function_run import FunctionRun
from tenure.lifecycle.reconcile.hooks import CannotRun, asked_policy, run_hook
from tenure.lifecycle.reconcile.intent import annotated_keeping
from tenure.lifecycle.reconcile.moves import being_moved, moved_child, seconds_for_mover
from tenure.lifecycle.reconcile.opening import hand_over, open_ledger, restore_ledger
from tenure.lifecycle.reconcile.rehearsal import note_policies
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.reconcile.status import changed_since_status
from tenure.lifecycle.reconcile.succession import moved_away
from tenure.lifecycle.reconcile.teardown import Teardown
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Lookup
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log

_DEADLINE = 600.0


async def reconcile(scope: Scope, *, spare: Collection[str] = ()) -> Result:
    """Brings the object one step closer to settled, or to released. The slots in `spare` are left alone.

    Guarantees:
    - The finalizer and the ledger are stored before any effect, and again after a wait or a failure.
    - The finalizer goes only once every child and every ledger entry has gone.
    - A resource is deleted only with a warrant; see `external/warrants.py`.
    - The controller's function has no effect for a deleting object; see `rehearsal.py`.

    Assumes that no other reconcile of this object runs in this process.

    Caveat: a paused object is neither changed nor torn down. Only the `meanwhile` of its pause runs.
    """
    return await _Reconcile(scope, spare).run()


async def ask_pause_hook(scope: Scope) -> None:
    """Raises what the hook raises, outside any reconcile."""
    services = scope.services
    context = services.context(scope, Children(scope), Externals(scope), FunctionRun())
    await run_hook("pause", services.controller.pause, scope.obj, context)


class _Reconcile:
    def __init__(self, scope: Scope, spare: Collection[str]) -> None:
        self._scope = scope
        self._spare = spare
        self._controller = scope.services.controller
        self._transaction = scope.transaction
        foreign = not self._controller.has_own_finalizer
        self._inherits_finalizer = foreign and self._transaction.has_finalizer and bool(self._controller.owns)
        self._children = Children(scope)
        self._externals = Externals(scope)
        self._run = FunctionRun()
        self._context = scope.services.context(scope, self._children, self._externals, self._run)
        self._teardown = Teardown(scope, self._children, self._externals, self._context, self._run)

    async def run(self) -> Result:
        error, saved, deadline = None, True, asyncio.timeout(_DEADLINE)
        try:
            async with deadline:
                if await self._prepare() and (error := await self._attempt()):
                    saved = await self._save_progress()
        except Exception as failure:
            error = TenureError(f"the reconcile took over {_DEADLINE:g} s") if deadline.expired() else failure
        rechecks = (self._controller.resync, self._externals.recheck_in)
        wake_time = self._run.wake_time
        return Result(
            error=error,
            status=self._run.published,
            steps=tuple(self._run.steps.items()),
            wake_in=(wake_time - self._scope.services.now()).total_seconds() if wake_time else None,
            waits_on_provider=self._externals.is_provider_wait(error),
            recheck_in=min((seconds for seconds in rechecks if seconds is not None), default=None),
            last_look_in=self._externals.last_look_in,
            lookups=self._lookups(),
            all_listed=self._externals.all_listable,
            children=len(self._children.asked),
            saved=saved,
            timed_out=deadline.expired(),
        )

    def _lookups(self) -> tuple[Lookup, ...]:
        """Without fingerprints if the function has to run at the next recheck, whatever a listing shows."""
        externals = self._externals
        is_all = externals.all_listable and len(externals.lookups) == len(self._transaction.ledger.entries)
        if is_all and self._controller.resync is None and not self._run.errors:
            return tuple(externals.lookups)
        return tuple(lookup._replace(seen=None) for lookup in externals.lookups)

    async def _prepare(self) -> bool:
        """Returns whether there is anything to do, with the ledger open."""
        scope, is_moving = self._scope, self._scope.services.mover.is_moving
        if not is_moving(scope.obj):
            await restore_ledger(scope)
        if scope.obj.deleting:
            await scope.services.tasks.stop(scope.memory.key)
        if scope.obj.deleting and not await self._holds_anything():
            return False
        if scope.memory.orphaned:
            await scope.current.write({ORPHANED: "true"})  # Before anything that can wait past a restart.
        await self._stop_if_paused()
        if is_moving(scope.obj) or (moved := await moved_child(scope, self._children)):
            if scope.obj.deleting:
                await self._leave_to_mover()
                return False
            raise Paused("the object is being moved") if is_moving(scope.obj) else being_moved(moved)
        await self._stop_if_told()
        await self._open_ledger()
        return True

    async def _attempt(self) -> Exception | None:
        """Returns a wait or a failure after which progress should be stored."""
        try:
            await (self._delete() if self._scope.obj.deleting else self._live())
        except (Stale, Gone, Paused):
            raise
        except Exception as error:
            return error
        return None

    async def _live(self) -> None:
        obj, succession = self._scope.obj, self._teardown.succession
        if self._transaction.ledger.passed_to:
            await self._pass_on()
        if isinstance(obj, Undecodable):
            raise Failure("Undecodable", f"the object cannot be read: {obj.error}", permanent=True)
        if problems := [str(problem) for problem in obj.problems() if not problem.warning]:
            raise InvalidSpec("; ".join(problems))
        await succession.wait_for_predecessor()
        await protecting.hold_stateful(self._children)
        await self._run.call(self._scope, self._context)
        transaction, memory = self._transaction, self._scope.memory
        if transaction.ledger.loss:
            transaction.revise(
                replace(transaction.ledger, loss=replace(transaction.ledger.loss, rebuilding=False))
            )
        if not self._run.errors:
            if transaction.ledger.removed:
                transaction.revise(replace(transaction.ledger, removed=()))
            await self._scope.services.tasks.stop(memory.key, keep=self._run.tasks)
        await self._teardown.prune()
        await self._settle(complete=not self._run.errors)
        if transaction.is_copy:
            raise held_elsewhere(self._scope)
        memory.history, memory.ledger_edited = "new", False
        # Only after a complete reconcile is the ledger known to name all that the object has.
        if instructions_in(obj.metadata).moved_to:
            await self._pass_on()
        if wait := self._externals.drifted() if self._externals.drift else self._externals.unsettled:
            self._scope.event(wait.reason, str(wait))
            raise wait

    async def _pass_on(self) -> None:
        if await self._teardown.succession.pass_on():
            await self._scope.services.tasks.stop(self._scope.memory.key)
            raise moved_away(self._transaction.ledger.passed_to)

    async def _delete(self) -> None:
        await self._teardown.remove_all(self._scope.memory.deleting_since or time.monotonic())
        await self._transaction.release()

    async def _stop_if_paused(self) -> None:
        scope = self._scope
        try:
            await run_hook("pause", self._controller.pause, scope.obj, self._context)
        except Paused as pause:
            await scope.services.tasks.stop(scope.memory.key)
            if pause.meanwhile and not scope.services.mover.is_moving(scope.obj):
                await self._run.call_paused(pause.meanwhile)
            await hand_over(scope)
            raise
        except CannotRun:
            if scope.obj.deleting and (self._transaction.text or await self._children.exist()):
                raise

    async def _stop_if_told(self) -> None:
        """Unlike a pause that a hook asks for, these show in the status."""
        scope = self._scope
        if scope.obj.deleting and UNDELETING in scope.obj.metadata.annotations:
            raise Wait("BeingUndeleted", "`tenure undelete` has begun; if it was interrupted, run it again")
        if instructions_in(scope.obj.metadata).paused:
            await scope.services.tasks.stop(scope.memory.key)
            raise Wait("Paused", f"{scope.obj.ref} has annotation {PAUSED}", seconds=3600)

    async def _leave_to_mover(self) -> None:
        scope = self._scope
        if seconds := seconds_for_mover(scope.services, scope.obj):
            message = f"nothing is released; waiting for {scope.services.mover.name} to finish"
            raise Wait("BeingMoved", message, seconds=seconds)
        log.info("removed the finalizer and released nothing, as the object moved", object=str(scope.obj.ref))
        await self._transaction.release()

    async def _open_ledger(self) -> None:
        scope, transaction, inherit = self._scope, self._transaction, self._controller.inherit
        await open_ledger(scope, self._externals.entries)
        for slot in self._spare:
            transaction.drop(slot)
        replies.recall(scope, self._externals.entries)
        if transaction.text:
            return
        entries = self._externals.entries
        if not transaction.has_finalizer:
            edited = scope.memory.history == "ready" and changed_since_status(scope.obj, unknown=True)
            if edited and scope.services.drivers:
                await entries.note_loss()
            # An object gets its finalizer before any child. So these children are from an earlier life.
            if not self._controller.shares_finalizer and await self._children.exist(stateful=True):
                entries.doubt_steps()
            return
        if not scope.services.drivers:
            return
        # The finalizer may stand for external resources that no ledger names.
        if (
            inherit is None
            or isinstance(scope.obj, Undecodable)
            or (scope.obj.deleting and asked_policy(scope.obj))
        ):
            await entries.note_loss(rebuilding=True)
            return
        for legacy in await inherit(scope.obj, self._context):
            await self._externals.inherit(legacy)
        await transaction.commit()
        scope.memory.history = "new"

    async def _settle(self, *, complete: bool) -> None:
        """Stores what the reconcile has noted. The finalizer stays exactly as long as something needs it.

        An earlier operator's finalizer stays until a reconcile has completed, since only then are its
        children known.
        """
        ledger, entries = self._transaction.ledger, self._externals.entries
        if any(each.passes_retain for each in self._scope.services.children.values()):
            await protecting.pass_retain_down(self._children, retains=await self._retains())
        unsure = not complete and (self._inherits_finalizer or ledger.loss is not None)
        protected = self._scope.obj.metadata.annotations.get(DELETION_POLICY) == "protect"
        if unsure or protected or self._controller.hold or not ledger.empty or await self._children.exist():
            note_policies(self._scope, entries.asked.keys() - self._run.kept)
            await self._scope.commit()
            for slot in self._externals.used:
                self._scope.memory.effects.forget_requests(slot)
            await self._scope.dependencies.end_retaining(self._externals.used)
        else:
            await self._transaction.release()

    async def _retains(self) -> bool:
        """Whether the living object's stateful children would outlive it. In doubt they would."""
        scope = self._scope
        held = filter(scope.services.is_stateful, self._transaction.ledger.held_by(scope.obj.ref))
        if any(is_kept(entry, scope.obj.metadata.annotations) for entry in held):
            return True
        policy = None if self._controller.policy_reads else self._controller.policy
        try:
            keeps = annotated_keeping(scope) is not None
            return keeps or await run_hook("policy", policy, scope.obj, self._context) == "retain"
        except Failure:
            return True

    async def _save_progress(self) -> bool:
        try:
            if not self._scope.obj.deleting:
                await self._settle(complete=False)
            elif self._transaction.text:
                await self._transaction.commit()
        except (Stale, Gone):
            raise
        except Wait:
            pass  # A dependency is going, which the next reconcile reports.
        except Exception as error:
            # The first error is the one to show, so this one is only logged.
            log.warning("cannot store the ledger", object=str(self._scope.obj.ref), error=describe(error))
            return False
        return True

    async def _holds_anything(self) -> bool:
        """Children and entries are cleaned up even if someone has taken the finalizer off."""
        return bool(self._transaction.has_finalizer or self._transaction.text) or await self._children.exist()
