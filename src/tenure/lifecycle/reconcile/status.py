"""Showing a reconcile's result: in the status, in the log and in an event. Nothing is said twice."""

from __future__ import annotations

import contextlib
import time
import traceback
from collections.abc import Mapping
from typing import Any

import msgspec

from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.conditions import Condition
from tenure.kube.model.patches import difference
from tenure.kube.model.resource import Resource
from tenure.lifecycle.outcomes import Failure, Outcome, Paused, Wait, describe, describe_unsupported, is_bug
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Report
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log

_REMIND_AFTER = 1800.0  # Events expire after an hour.


async def report(scope: Scope, result: Result, last: Report | None) -> tuple[Result, Report]:
    """Returns the result, changed if the status could not be stored, and what has now been reported."""
    error, notes = (
        result.error,
        scope.services.cache.informer(scope.obj.__kind__, assigned=True).unknown_fields or {},
    )
    # A terminating namespace takes no events, so only its status can say why a deleting object is stuck.
    paused = isinstance(error, Paused) and (
        not (scope.obj.deleting or error.meanwhile) or scope.services.mover.is_moving(scope.obj)
    )
    new = Report(
        reason=_reason(error),
        message=scope.reads.redact(describe(error)) if error else "",
        unsupported=() if paused else notes.get(scope.obj.metadata.uid, ()),
        at=time.monotonic(),
        deleting=scope.obj.deleting,
        in_status=await _has_status(scope, result, last),
    )
    changed = False
    try:
        changed = not paused and await _store_outcome(scope, result, new)
    except (Stale, Gone) as interruption:
        if error is None or isinstance(error, Wait | Failure):
            result = msgspec.structs.replace(result, error=interruption)
    except Exception as failure:
        log.warning("cannot store the status", object=str(scope.obj.ref), error=describe(failure))
        result = msgspec.structs.replace(result, saved=False)
    if (
        last
        and last.says_the_same(new)
        and (last.in_status, last.deleting) == (new.in_status, new.deleting)
        and not (error and new.at - last.at > _REMIND_AFTER)
    ):
        return result, last
    # Even if the status cannot be stored, the reconcile's own cause must not be lost behind that.
    _announce(scope, new, error, changed=changed)
    if error is None and not new.in_status and last and last.reason != new.reason:
        scope.event("Ready", "the reconcile has completed", warning=False)
    return result, new


def was_ready_at(obj: Resource, generation: int) -> bool:
    """Whether the stored status shows a complete reconcile of this generation."""
    status: Any = getattr(obj, "status", None)
    for condition in getattr(status, "conditions", None) or ():
        seen = getattr(condition, "observed_generation", None) or getattr(status, "observed_generation", None)
        if (condition.type, condition.status) == ("Ready", "True"):
            return seen in (None, generation)
    return False


def wait_until_ready(dependency: Resource) -> None:
    if was_ready_at(dependency, dependency.metadata.generation):
        return
    conditions = getattr(getattr(dependency, "status", None), "conditions", None) or ()
    ready = next((condition for condition in conditions if condition.type == "Ready"), None)
    if ready is None:
        why = "has no Ready condition yet"
    elif ready.status == "True":
        why = "has changed since it was ready"
    else:
        why = f"is not ready ({getattr(ready, 'reason', None) or ready.status})"
    raise Wait("DependencyNotReady", f"{dependency.ref} {why}")


def changed_since_status(obj: Resource, *, unknown: bool) -> bool:
    """`unknown` is the answer for an edited object whose status names no generation."""
    status: Any = getattr(obj, "status", None)
    parts = [status, *(getattr(status, "conditions", None) or ())]
    seen = [generation for part in parts if (generation := getattr(part, "observed_generation", None))]
    return max(seen) < obj.metadata.generation if seen else unknown and obj.metadata.generation > 1


def _reason(error: Exception | None) -> str:
    if isinstance(error, Paused):
        return "Paused"
    return error.reason if isinstance(error, Wait | Failure) else "Failed" if error else "Ready"


async def _has_status(scope: Scope, result: Result, last: Report | None) -> bool:
    """Whether the outcome goes into the status. Otherwise events show it."""
    controller = scope.services.controller
    if controller.blank_status is None:
        return False
    if controller.owns_status or result.status is not None:
        return True
    if last or result.error is None or not getattr(getattr(scope.obj, "status", None), "conditions", None):
        return last is not None and last.in_status
    # A Ready condition that we wrote before a restart must not stay true.
    with contextlib.suppress(TenureError):
        for entry in await scope.services.cache.client.managed_fields(scope.obj):
            if entry.get("manager") == FIELD_MANAGER and "f:status" in entry.get("fieldsV1", ()):
                return True
    return False


async def _store_outcome(scope: Scope, result: Result, said: Report) -> bool:
    kind, inline = scope.obj.__kind__, scope.services.without_subresource
    try:
        return await _store(scope, result, said, subresource=kind not in inline)
    except ApiError as error:
        # The cache has made sure that the object itself exists.
        if error.code != 404 or kind in inline:
            raise
    inline.add(kind)
    return await _store(scope, result, said, subresource=False)


def _status_for(scope: Scope, obj: Resource, result: Result, said: Report) -> tuple[Any, Any]:
    """What is stored and what should be."""
    controller, error, given = scope.services.controller, result.error, result.status
    stored = getattr(obj, "status", None) or controller.blank_status or {}
    if isinstance(given, Mapping) and isinstance(stored, Mapping):
        return stored, {key: value for key, value in {**stored, **given}.items() if value is not None}
    if not said.in_status:
        return stored, given or stored
    outcome: Outcome[Any] = Outcome(
        object=obj,
        state="waiting" if isinstance(error, Wait | Paused) else "failed" if error else "ready",
        reason=said.reason,
        message=said.message,
        error=error,
        status=given or stored,
        stored=stored,
        unsupported=said.unsupported,
        steps=tuple(_step(scope, *step) for step in result.steps),
    )
    if type(status := controller.report(outcome)) is not type(stored):
        raise TypeError(f"the status must be a {type(stored).__name__}, not a {type(status).__name__}")
    return stored, status


def _step(scope: Scope, type: str, error: Exception | None) -> Condition:
    message = scope.reads.redact(describe(error)) if error else ""
    return Condition(type=type, status="False" if error else "True", reason=_reason(error), message=message)


async def _store(scope: Scope, result: Result, said: Report, *, subresource: bool) -> bool:
    obj = scope.obj
    if "status" not in obj.__kind__.field_types:
        return False
    stored, status = _status_for(scope, obj, result, said)
    if status == stored or to_json(status) == to_json(stored):
        return False
    if not subresource:
        # This write will itself raise the generation, which the status must already show.
        later = replace(obj, metadata=replace(obj.metadata, generation=obj.metadata.generation + 1))
        stored, status = _status_for(scope, later, result, said)
    await scope.current.write_status(difference(to_json(stored), to_json(status)), subresource=subresource)
    if scope.obj.metadata.generation == obj.metadata.generation:
        scope.services.without_subresource.discard(obj.__kind__)  # The CRD may have gained one.
    kept = getattr(scope.obj, "status", None)
    if kept != status and (dropped := _dropped(to_json(status), to_json(kept or {}), "status")):
        note = f"the CRD is older than this controller, and drops {', '.join(dropped)}"
        log.warning(note, object=str(scope.obj.ref))
        scope.event("OutdatedCRD", note)
    return True


def _dropped(sent: Any, kept: Any, path: str) -> list[str]:
    if not (isinstance(sent, dict) and isinstance(kept, dict)):
        return []
    missing = [f"{path}.{key}" for key, value in sent.items() if key not in kept and value is not None]
    return missing + [
        p for key in sent.keys() & kept.keys() for p in _dropped(sent[key], kept[key], f"{path}.{key}")
    ]


def _announce(scope: Scope, said: Report, error: Exception | None, *, changed: bool) -> None:
    if not (error or changed or said.unsupported):
        return
    fields = {"controller": scope.services.controller.name, "object": str(scope.obj.ref)}
    if said.unsupported:
        log.warning(describe_unsupported(said.unsupported), **fields)
        scope.event("UnsupportedFields", describe_unsupported(said.unsupported))
    if error is None:
        if changed:
            log.info("ready", **fields)
    elif isinstance(error, Wait | Paused):
        log.info("waiting", reason=said.reason, detail=said.message, **fields)
        if scope.obj.deleting or not (said.in_status or isinstance(error, Paused)):
            scope.event(said.reason, said.message, warning=False)
    else:
        if is_bug(error):
            fields["exception"] = scope.reads.redact("".join(traceback.format_exception(error)))
        log.error("failed", reason=said.reason, error=said.message, **fields)
        scope.event(said.reason, said.message)
