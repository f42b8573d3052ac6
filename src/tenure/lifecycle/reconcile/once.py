"""`ctx.once`: a step that the ledger remembers as done."""

from __future__ import annotations

import contextvars
import hashlib
from collections.abc import Awaitable, Callable

import msgspec

from tenure.kube.model.base import replace
from tenure.lifecycle.external import audit, drift
from tenure.lifecycle.external.decisions import OUTCOME
from tenure.lifecycle.external.replies import answer_to
from tenure.lifecycle.external.resources import held_elsewhere
from tenure.lifecycle.ledger.instructions import instructions_in
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.scope import Scope

IN_STEP = contextvars.ContextVar("in_step", default=False)


async def run(scope: Scope, name: str, value: object, step: Callable[[], Awaitable[object]]) -> bool:
    """Returns whether the step has just finished. It is not called if it is done for this value.

    A step may format a disk, so one whose record may have been lost runs only on a person's word.
    """
    transaction, loss = scope.transaction, scope.transaction.ledger.loss
    # With the object's name, so that a renamed copy of its manifest does not skip the step.
    digest = _digest(scope.obj.ref, name, value)
    former = [_digest(ref, name, value) for ref in transaction.ledger.former_names(scope.obj.ref)]
    done = (transaction.ledger.done or {}).get(name) in (digest, *former)
    if transaction.is_copy and not done:
        raise held_elsewhere(scope)
    answer = None
    if loss and name not in loss.steps and not transaction.is_copy:
        token = _digest(digest, loss.at)
        answer = answer_to(scope.obj, token)
        if not done and answer not in ("done", "run"):
            raise Failure(
                "StepUnknown",
                f"step {name} may have run already, and its record was lost with an earlier ledger; annotate "
                f"this object with {OUTCOME}={token}=done to skip it, or with `run` in place of `done`",
            )
        transaction.revise(replace(transaction.ledger, loss=replace(loss, steps=(*loss.steps, name))))
    if done:
        return False
    if instructions_in(scope.obj.metadata).reports_drift:
        raise drift.reported([f"step {name} has not run"], None)
    # A stale version of the object may lack the record of the step.
    await scope.current.confirm_unchanged()
    reset = IN_STEP.set(True)
    try:
        if answer != "done":
            await step()
            audit.record(scope, "StepDone", step=name)
    finally:
        IN_STEP.reset(reset)
    scope.memory.effects.done[name] = digest
    transaction.note_done(scope.memory.effects.done)
    await scope.commit()
    return True


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]
