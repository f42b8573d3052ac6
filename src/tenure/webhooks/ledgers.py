"""Keeping the ledger at admission, so that `kubectl replace` loses nothing even while no controller runs."""

from __future__ import annotations

import base64
import json
from typing import Any

from tenure.clusterctl import DELETE_FOR_MOVE
from tenure.kube.client.api import FIELD_MANAGER
from tenure.lifecycle.ledger.annotation import LEDGER, ledger_text, ledger_texts, parse_ledger
from tenure.lifecycle.ledger.custody import is_behind
from tenure.lifecycle.ledger.policies import protections
from tenure.lifecycle.outcomes import Failure

Json = dict[str, Any]

KEEP_LEDGER = "/keep-ledger"

# Decided in the API server, so that the controller's own writes never wait for the webhook.
LEDGER_CHANGES = {
    "name": "someone-else-changes-a-ledger",
    "expression": f"""
        !(has(request.options.fieldManager) && request.options.fieldManager == '{FIELD_MANAGER}')
        && has(oldObject.metadata.annotations)
        && oldObject.metadata.annotations.exists(key, key.startsWith('{LEDGER}') && !(
            has(object.metadata.annotations) && key in object.metadata.annotations
            && object.metadata.annotations[key] == oldObject.metadata.annotations[key]))
    """.strip(),
}


async def keep_ledgers(request: Json) -> Json:
    """Admits every update, with any ledger that it drops or sets back put in again, with what protects it."""
    old, new = request["oldObject"]["metadata"], request["object"]["metadata"]
    annotations, finalizers = dict(new.get("annotations") or {}), list(new.get("finalizers") or ())
    kept = []
    # clusterctl replaces all annotations with its own, just before it deletes an object that has moved.
    for key, text in ledger_texts(
        {} if DELETE_FOR_MOVE in annotations else old.get("annotations") or {}
    ).items():
        try:
            finalizer = parse_ledger(text).finalizer
        except Failure:
            continue
        if is_behind(ledger_text(annotations, finalizer), text, old["uid"]):
            kept.append(key)
            annotations[key] = text
            if finalizer in old.get("finalizers", ()) and finalizer not in finalizers:
                finalizers.append(finalizer)
    if not kept:
        return {"allowed": True}
    protecting, guards = protections(old["annotations"], old.get("finalizers", ()))
    annotations = protecting | annotations
    finalizers += [name for name in guards if name not in finalizers]
    patch = [
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
        {"op": "add", "path": "/metadata/finalizers", "value": finalizers},
    ]
    return {
        "allowed": True,
        "warnings": [f"annotation {key} was kept, as it records external resources" for key in kept],
        "patchType": "JSONPatch",
        "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
    }
