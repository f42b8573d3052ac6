"""What the objects in a test's namespace say about themselves, for the message of a wait that failed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import is_builtin
from tenure.testing.kube import Kube, Object

_MOST_OBJECTS, _MOST_EVENTS = 20, 10


def describe_namespace(kube: Kube) -> str:
    """It raises nothing for a server that is down, since that would hide the test's own failure."""
    try:
        objects = sorted(_custom_objects(kube), key=_is_ready)
        events = kube.request("GET", f"/api/v1/namespaces/{kube.namespace}/events?fieldSelector=type=Warning")
    except (TenureError, OSError) as error:
        return f"The objects cannot be shown: {error}"
    lines = [line for obj in objects[:_MOST_OBJECTS] for line in _lines_of(obj)]
    if len(objects) > _MOST_OBJECTS:
        lines.append(f"and {len(objects) - _MOST_OBJECTS} more objects")
    for event in sorted(events["items"], key=lambda event: event.get("eventTime") or "")[-_MOST_EVENTS:]:
        about = event["involvedObject"]
        lines.append(f"Warning for {about['kind']} {about['name']}: {event['reason']}: {event['message']}")
    return "\n".join(lines)


def _custom_objects(kube: Kube) -> Iterator[Object]:
    kinds = {kind.crd_name: kind for kind in reversed(kube._discover()) if not is_builtin(kind.group)}
    for kind in kinds.values():
        with contextlib.suppress(ApiError):
            for obj in kube.request("GET", kind.path(kube.namespace))["items"]:
                # A cluster-scoped object may be another test's, so it is shown only if something is wrong.
                if kind.namespaced or (_conditions(obj) and not _is_ready(obj)):
                    yield obj


def _lines_of(obj: Object) -> Iterator[str]:
    meta = obj["metadata"]
    held = f", deleting and held by {', '.join(meta.get('finalizers', ()))}"
    yield f"{obj['kind']} {meta['name']}{held if 'deletionTimestamp' in meta else ''}"
    for each in _conditions(obj):
        said = [f"{each.get('type')}={each.get('status')}", each.get("reason"), each.get("message")]
        is_old = each.get("observedGeneration", meta["generation"]) != meta["generation"]
        yield "  " + ": ".join(filter(None, said)) + (" (for an earlier spec)" if is_old else "")
    if not _conditions(obj):
        yield "  no conditions"


def _conditions(obj: Object) -> list[Object]:
    match obj:
        case {"status": {"conditions": list(conditions)}}:
            return [each for each in conditions if isinstance(each, dict)]
    return []


def _is_ready(obj: Object) -> bool:
    return any((each.get("type"), each.get("status")) == ("Ready", "True") for each in _conditions(obj))
