"""Which objects can wait when a process starts, so that a restart does not flood a provider."""

from __future__ import annotations

from typing import Any

from tenure.kube.model.resource import Resource
from tenure.lifecycle.reconcile.status import changed_since_status


def looks_settled(obj: Resource, finalizer: str) -> bool:
    """Whether the object has been served, and nothing on it shows a change or unfinished work."""
    conditions: Any = getattr(getattr(obj, "status", None), "conditions", None) or ()
    return (
        finalizer in obj.metadata.finalizers
        and not (obj.deleting or changed_since_status(obj, unknown=False))
        and not any(condition.type == "Ready" and condition.status != "True" for condition in conditions)
    )
