"""Showing how a pass ended: in the status, in the log and in an event. Nothing is said twice."""

from __future__ import annotations

import time
import traceback
from typing import Any

from tenure.kube.model.base import Model, to_json
from tenure.kube.model.patches import difference
from tenure.lifecycle.outcomes import Failure, Outcome, Paused, Wait, describe, describe_unsupported, is_bug
from tenure.lifecycle.state.current import Subject
from tenure.runtime.logs import log

_REMIND_AFTER = 1800.0  # Events expire after an hour.


async def report(subject: Subject, status: Model | None, error: Exception | None) -> None:
    controller, obj = subject.services.controller, subject.obj
    message = subject.reads.redact(describe(error)) if error else ""
    if isinstance(error, Paused):
        _say(subject, "Paused", message, error, is_news=True)
        return
    notes = subject.services.cache.informer(controller.kind).unknown_fields or {}
    unsupported = notes.get(obj.metadata.uid, ())
    reason = error.reason if isinstance(error, Wait | Failure) else "Failed" if error else "Ready"
    changed = False
    try:
        if (blank := controller.blank_status) is not None:
            stored = getattr(obj, "status", None) or blank
            outcome: Outcome[Any] = Outcome(
                object=obj,
                state="waiting" if isinstance(error, Wait) else "failed" if error else "ready",
                reason=reason,
                message=message,
                error=error,
                status=status or stored,
                stored=stored,
                unsupported=unsupported,
            )
            changed = await _store(subject, stored, controller.report(outcome))
    finally:
        # Even if the status cannot be stored, the pass's own cause must not be lost behind that.
        _say(subject, reason, message, error, is_news=changed or error is not None, unsupported=unsupported)


async def _store(subject: Subject, stored: Model, status: Model) -> bool:
    if type(status) is not type(stored):
        raise TypeError(f"the status must be a {type(stored).__name__}, not a {type(status).__name__}")
    if status == stored or not (changes := difference(to_json(stored), to_json(status))):
        return False
    await subject.store_status(changes)
    kept = getattr(subject.obj, "status", None)
    if kept != status and (dropped := _dropped(to_json(status), to_json(kept or {}), "status")):
        note = f"the CRD is older than this controller, and drops {', '.join(dropped)}"
        log.warning(note, object=str(subject.obj.ref))
        subject.event("OutdatedCRD", note)
    return True


def _dropped(sent: Any, kept: Any, path: str) -> list[str]:
    if not (isinstance(sent, dict) and isinstance(kept, dict)):
        return []
    missing = [f"{path}.{key}" for key, value in sent.items() if key not in kept and value is not None]
    return missing + [
        p for key in sent.keys() & kept.keys() for p in _dropped(sent[key], kept[key], f"{path}.{key}")
    ]


def _say(
    subject: Subject,
    reason: str,
    message: str,
    error: Exception | None,
    *,
    is_news: bool,
    unsupported: tuple[str, ...] = (),
) -> None:
    memory, obj, now = subject.memory, subject.obj, time.monotonic()
    said = (reason, message, unsupported) if error or unsupported else reason
    if said == memory.said and not (error and now - memory.said_at > _REMIND_AFTER):
        return
    memory.said, memory.said_at = said, now
    fields = {"controller": subject.services.controller.name, "object": str(obj.ref)}
    if unsupported:
        log.warning(describe_unsupported(unsupported), **fields)
        subject.event("UnsupportedFields", describe_unsupported(unsupported))
    if not is_news:
        return
    if error is None:
        log.info("ready", **fields)
    elif isinstance(error, Wait | Paused):
        log.info("waiting", reason=reason, detail=message, **fields)
        if obj.deleting:
            subject.event(reason, message, warning=False)
    else:
        if is_bug(error):
            fields["exception"] = subject.reads.redact("".join(traceback.format_exception(error)))
        log.error("failed", reason=reason, error=message, **fields)
        subject.event(reason, message)
