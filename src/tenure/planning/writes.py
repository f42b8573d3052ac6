"""Which writes to the API server are changes that a plan shows. Ledgers, finalizers and statuses are not."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from tenure.kube.model.field_paths import Path, leaves, marks, marks_in, spell
from tenure.kube.model.patches import covers
from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.driver import Difference
from tenure.lifecycle.ledger import tombstones
from tenure.lifecycle.ledger.annotation import LEDGER
from tenure.lifecycle.ledger.policies import GUARD_PREFIX, MOVED_TO, RETAINED_FOR
from tenure.lifecycle.reconcile.children.applying import APPLIED, note_of
from tenure.lifecycle.state.ownership import BOOKKEEPING, KEPT, OWNER, PASSED_FROM
from tenure.planning.changes import PlannedChange
from tenure.planning.journal import TRACE, Journal, Trace
from tenure.planning.overlay import Object, Write
from tenure.planning.stand_ins import LATER

_WHY_KEPT = {
    "retained": None,
    "unproven": "nothing proves that it is ours",
    "uninstalled": "its CRD is being deleted",
    "orphaned": "it is deleted with --cascade=orphan",
    "reclaimed": "it is taken back",
    "copy": "it is somebody's copy",
    "moved": "the object has moved to another cluster",
    "received": "the object is renamed",
}


def ref_of(obj: Object) -> Ref:
    metadata = obj["metadata"]
    return Ref(
        obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace", ""), metadata["name"]
    )


def observe(journal: Journal, write: Write) -> bool:
    """Records what the write means. Returns whether it changes a field."""
    before, after, applied = write
    ref = ref_of(before or after or {})
    if (
        after
        and not before
        and ref.namespace == tombstones.NAMESPACE
        and "tombstone" in after.get("data", ())
    ):
        _retain(journal, msgspec.json.decode(after["data"]["tombstone"], type=tombstones.Tombstone))
        return True
    if (trace := TRACE.get(None)) is None:
        return True
    scope, child = trace.scope, str(ref)
    if before is None:
        journal.record(scope, "create", child=child)
    elif after is None:
        journal.record(
            scope, "delete", child=child, warrant="OwnerDeleted" if scope.obj.deleting else "ChildDropped"
        )
    elif applied:
        if differences := list(_applied(trace, before, applied)):
            journal.record(scope, "update", differences, child=child)
        return bool(differences)
    elif ref == scope.obj.ref:
        if differences := [each for each in _patched(before, after) if each.field.startswith("spec")]:
            journal.record(scope, "update", differences, detail="the object itself")
    else:
        _changed_other(journal, trace, before, after)
    return True


def _retain(journal: Journal, tombstone: tombstones.Tombstone) -> None:
    if entry := tombstone.entry:
        successor = (tombstone.annotations or {}).get(MOVED_TO)
        journal.add(
            PlannedChange(
                object=str(tombstone.owner),
                action="adopt" if tombstone.why in ("reclaimed", "received") else "retain",
                slot=entry.replaced or entry.slot,
                id=None if entry.id == LATER else entry.id,
                driver=entry.driver,
                detail=f"it passes to {successor}"
                if tombstone.why == "passed"
                else _WHY_KEPT.get(tombstone.why),
            )
        )


def _changed_other(journal: Journal, trace: Trace, before: Object, after: Object) -> None:
    old, new, child = before["metadata"], after["metadata"], str(ref_of(before))
    was, now = (metadata.get("annotations", {}).get(OWNER) for metadata in (old, new))
    if was and now and was != now:
        journal.record(trace.scope, "retain", child=child, detail=f"it passes to {now.split('/', 2)[2]}")
    elif (was and not now) or (_is_left_behind(new) and not _is_left_behind(old)):
        journal.record(trace.scope, "retain", child=child)
    elif (now and not was) or _owners(old) != _owners(new):
        journal.record(trace.scope, "adopt", child=child)
    if differences := list(_patched(before, after)):
        journal.record(trace.scope, "update", differences, child=child)


def _is_left_behind(metadata: Object) -> bool:
    """Such a child goes on naming its owner, so that an object of the same name can take it back."""
    return metadata.get("annotations", {}).get(KEPT) in ("retained", "uninstalled")


def _owners(metadata: Object) -> list[Object]:
    """Without their versions, which an upgrade changes."""
    return [{**owner, "apiVersion": None} for owner in metadata.get("ownerReferences", ())]


def _patched(before: Object, after: Object) -> Iterator[Difference]:
    old, new = _fields(before), _fields(after)
    for path in {**old, **new}:
        if old.get(path) != new.get(path):
            yield _difference(before, path, old.get(path), new.get(path))


def _applied(trace: Trace, before: Object, applied: Object) -> Iterator[Difference]:
    old, new = _fields(before), _fields(applied)
    last = marks_in(before["metadata"].get("annotations", {}).get(note_of(trace.scope), ""))
    for path, value in new.items():
        if value in ({}, []) and any(each[: len(path)] == path for each in old):
            continue
        lost_a_part = last is not None and isinstance(value, list) and not last.issuperset(marks(path, value))
        same = covers(old.get(path), value, quantities=bool({"requests", "limits"} & set(path)))
        # The server leaves out most fields that are false or zero.
        unset = path not in old and not value and last is not None and marks(path, value)[0] in last
        if not (same or unset) or (lost_a_part and old.get(path, []) != value):
            yield _difference(before, path, old.get(path), value)
    others = {path: value for path, value in old.items() if path not in new}
    if last is not None:
        yield from (
            _difference(before, p, v, None) for p, v in others.items() if marks(p, v)[0] in last and v != {}
        )
    elif others and any(
        entry["manager"].startswith("tenure") for entry in before["metadata"].get("managedFields", ())
    ):
        trace.remark("FirstApply", f"{ref_of(before)} may lose fields that the controller used to set")


def _fields(obj: Object) -> dict[Path, object]:
    metadata = obj["metadata"]
    annotations = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if key not in (*BOOKKEEPING, KEPT, PASSED_FROM, RETAINED_FOR)
        and not key.startswith((APPLIED, GUARD_PREFIX, LEDGER))
    }
    body = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "status")}
    body["metadata"] = {
        k: v for k, v in (("labels", metadata.get("labels")), ("annotations", annotations)) if v
    }
    # The server keeps this alias in step with serviceAccountName.
    return {
        path: value for path, value in leaves(body) if path[-1] != "serviceAccount" and path != ("metadata",)
    }


def _difference(obj: Object, path: Path, before: object, after: object) -> Difference:
    return Difference(
        spell(path), before, after, sensitive=obj["kind"] == "Secret" and path[1:2] != ("labels",)
    )
