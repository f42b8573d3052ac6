"""Recognises an object that ACK has reconciled since Tenure last did.

Such an object may still have a ledger from before it was handed back. ACK has removed the marker tag by
then, and may have made the resource again, so the ID in the status counts, as at a first takeover.
Only the status is evidence: the same tags could come from an ACK in another cluster.
"""

from __future__ import annotations

from tenure.controllers.aws.models.objects import AckCondition, AckResource, AckStatus

SYNCED = "ACK.ResourceSynced"
IS_SYNCED, NOT_SYNCED, NO_ROLE = (
    "Resource synced successfully",
    "Resource not synced",
    "IAM Role is not available",
)

TAKING_OVER = AckCondition(
    type="TakingOver", status="True", message="ACK managed this resource last, and it is not synced here yet"
)
"""Keeps the evidence once Tenure has replaced ACK's conditions with its own."""


def is_from_ack(status: AckStatus | None) -> bool:
    if status is None or status.ack_resource_metadata is None:
        return False
    return status.holds(TAKING_OVER.type) or any(map(_written_by_ack, status.conditions))


def id_from_ack(obj: AckResource, finalizer: str) -> str | None:
    """None without a ledger: a first takeover is the runtime's, through the `inherit` hook."""
    has_ledger = any(key.startswith("tenure.dev/ledger") for key in obj.metadata.annotations)
    return obj.id if has_ledger and finalizer in obj.metadata.finalizers and is_from_ack(obj.status) else None


def _written_by_ack(condition: AckCondition) -> bool:
    """ACK writes an empty reason where Tenure writes none, and has other texts for its errors."""
    return condition.type == SYNCED and (
        condition.reason in ("", "resource is in terminal condition")
        or condition.message not in (IS_SYNCED, NOT_SYNCED, NO_ROLE)
    )
