"""`ctx.once`: a step that the ledger remembers as done."""

from __future__ import annotations

import contextvars
import hashlib
from collections.abc import Awaitable, Callable

import msgspec

from tenure.lifecycle.external.resources import held_elsewhere
from tenure.lifecycle.state.scope import Scope

IN_STEP = contextvars.ContextVar("in_step", default=False)


async def run(scope: Scope, name: str, value: object, step: Callable[[], Awaitable[object]]) -> bool:
    """Returns whether the step has just finished. It is not called if it is done for this value."""
    transaction = scope.transaction
    # With the object's name, so that a renamed copy of its manifest does not skip the step.
    text = msgspec.json.encode([scope.obj.ref, name, value], order="sorted")
    digest = hashlib.sha256(text).hexdigest()[:16]
    if (transaction.ledger.done or {}).get(name) == digest:
        return False
    if transaction.is_copy:
        raise held_elsewhere(scope)
    # A stale version of the object may lack the record of the step.
    await scope.current.confirm_unchanged()
    token = IN_STEP.set(True)
    try:
        await step()
    finally:
        IN_STEP.reset(token)
    scope.memory.effects.done[name] = digest
    transaction.note_done(scope.memory.effects.done)
    await scope.commit()
    return True
