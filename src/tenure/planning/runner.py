"""Running one controller for a plan: the same reconciles, without timers, and with their outcomes noted."""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any

from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.outcomes import Failure, Paused, Wait, describe, is_bug
from tenure.lifecycle.reconcile.flow import reconcile
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.reconcile.status import report
from tenure.lifecycle.running.runner import Runner
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.scope import Scope
from tenure.planning.changes import Remark
from tenure.planning.context import PlannedContext
from tenure.planning.journal import TRACE, Trace
from tenure.planning.providers import PlannedCalls, Providers
from tenure.runtime.store import Key

_MOST_RECONCILES = 200
_MOST_REPEATS = 4
_UNANSWERED = ("ProviderBusy", "Throttled")


class UntimedRunner(Runner):
    """Sets no timer, so a wait or a failure lasts until something changes."""

    repeats_after = 0.05

    def __init__(self, controller: Controller[Any], **parts: Any) -> None:
        super().__init__(controller, **parts)
        self._repeats: Counter[Key] = Counter()

    def _schedule(self, scope: Scope, result: Result) -> None:
        key, error = scope.memory.key, result.error
        scope.memory.settled_at = "" if error else scope.obj.metadata.resource_version
        at_once = isinstance(error, Wait) and error.seconds == 0
        replacing = not error and any(entry.replaced for entry in scope.transaction.ledger.entries)
        if result.interrupted:
            self.queue.add(key)
        elif (at_once or replacing) and self._repeats[key] < _MOST_REPEATS:
            self._repeats[key] += 1
            self.queue.add_after(key, self.repeats_after)


class PlanRunner(UntimedRunner):
    def __init__(self, controller: Controller[Any], *, providers: Providers, **parts: Any) -> None:
        calls = functools.partial(PlannedCalls, providers)
        super().__init__(
            controller, calls=calls, context=functools.partial(PlannedContext, providers.journal), **parts
        )
        self._journal = providers.journal
        self._reconciles: Counter[Key] = Counter()

    def unfinished(self) -> list[Ref]:
        """The objects that have yet to be reconciled, or to be reconciled again."""
        keys = (key for key in self._memories if key in self.queue or key not in self._reconciles)
        return [self.controller.kind.ref(*key) for key in keys if key in self.informer.store.objects]

    @property
    def progress(self) -> tuple[int, int]:
        return len(self._reconciles), len(self._memories.keys() | self._reconciles.keys())

    async def _reconcile(self, scope: Scope) -> Result:
        key, ref = scope.memory.key, scope.obj.ref
        self._reconciles[key] += 1
        if self._reconciles[key] > _MOST_RECONCILES:
            remark = Remark(str(ref), "NeverSettles", "its reconciles keep waking each other", error=True)
            self._journal.unknown[self.controller.name, ref] = [remark]
            return Result()
        TRACE.set(trace := Trace(scope))
        result = await reconcile(scope)
        if result.interrupted and not isinstance(result.error, Gone):
            return result
        _explain(trace, None if result.interrupted else result.error)
        self._journal.unknown[self.controller.name, ref] = trace.remarks
        unsure = bool(trace.guessed or trace.stopped or any(remark.error for remark in trace.remarks))
        self._note_certainty(scope, unsure=unsure)
        if unsure:
            return Result(error=Paused("its status is not known"))
        if not result.interrupted and (result.error or not scope.obj.deleting):
            result, scope.memory.report = await report(scope, result, scope.memory.report)
        return result

    def _note_certainty(self, scope: Scope, *, unsure: bool) -> None:
        """Whoever has read the object must look again, as a status that is not known is not stored."""
        name, by = self.controller.name, self._journal.unsure.get(scope.obj.ref, set())
        if unsure != (name in by):
            self._journal.unsure[scope.obj.ref] = by ^ {name}
            if cached := self.informer.store.objects.get(scope.memory.key):
                self.informer.store.wake_readers(cached)


def _explain(trace: Trace, error: Exception | None) -> None:
    """Says why the reconcile is not known to its end, if it is not."""
    if trace.stopped:
        error = trace.stopped
    elif error and trace.guessed and is_bug(error):
        error = trace.stop("AfterCreate", "the next step needs a value that exists only after a create")
    if error is None:
        if trace.guessed:
            trace.remark(trace.guessed, "some of its values exist only once these changes are made")
        elif old := [
            entry.id or entry.slot for entry in trace.scope.transaction.ledger.entries if entry.replaced
        ]:
            trace.remark("Replacing", f"{', '.join(old)} has been replaced, and cannot be deleted yet")
        return
    reason = (
        error.reason
        if isinstance(error, Wait | Failure)
        else "Paused"
        if isinstance(error, Paused)
        else "Failed"
    )
    failed = not isinstance(error, Wait | Paused) or reason in _UNANSWERED
    # A stop's context is whatever the function was doing with a stand-in.
    message = str(error) if error is trace.stopped else describe(error)
    slots = [entry.slot for entry in trace.scope.transaction.ledger.entries if entry.slot not in trace.asked]
    if slots and trace.asked and not trace.scope.obj.deleting:
        message += f"; not reached: {', '.join(slots[:10])}" + (" and more" if slots[10:] else "")
    trace.remark(reason, message, error=failed)
