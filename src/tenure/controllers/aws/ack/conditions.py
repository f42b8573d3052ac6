"""How the outcome of a reconcile is shown in ACK's conditions."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from tenure import Failure, Outcome, Throttled, replace
from tenure.controllers.aws.connection.errors import InUse
from tenure.controllers.aws.connection.logins import RoleMissing
from tenure.controllers.aws.drivers.references import Unresolved
from tenure.controllers.aws.models.objects import AckCondition, AckStatus
from tenure.controllers.aws.models.takeover import (
    IS_SYNCED,
    NO_ROLE,
    NOT_SYNCED,
    SYNCED,
    TAKING_OVER,
    is_from_ack,
)

TERMINAL = "ACK.Terminal"
RECOVERABLE = "ACK.Recoverable"
REFERENCES = "ACK.ReferencesResolved"
LATE_INITIALIZED = "ACK.LateInitialized"
ADVISORY = "ACK.Advisory"
ROLE_SELECTED = "ACK.IAMRoleSelected"

_OUTCOME_TYPES = (SYNCED, TERMINAL, RECOVERABLE, "Ready", TAKING_OVER.type)
_UNSUPPORTED = "UnsupportedFields"
_LONGEST_TEXT = 4096


class AlreadyExists(Failure):
    def __init__(self, advice: str) -> None:
        super().__init__("AlreadyExists", f"Resource already exists: {advice}", permanent=True)
        self.advice = advice


def condition(type: str, status: str, message: str | None = None, reason: str | None = None) -> AckCondition:
    message, reason = (text[:_LONGEST_TEXT] if text else None for text in (message, reason))
    return AckCondition(type=type, status=status, message=message, reason=reason)


CROSSES_NAMESPACES = condition(
    ADVISORY,
    "True",
    "another namespace is named, which --enable-cross-namespace allows",
    "CrossNamespaceOptInRequired",
)


def report(outcome: Outcome[Any]) -> AckStatus:
    """The conditions that the reconcile published, plus those that state its outcome."""
    status: AckStatus = outcome.status
    noted = [c for c in status.conditions if c.type not in _OUTCOME_TYPES and c.reason != _UNSUPPORTED]
    if isinstance(outcome.error, Unresolved):
        resolved = "False" if outcome.error.hopeless else "Unknown"
        noted.append(condition(REFERENCES, resolved, "Reference resolution failed", outcome.message))
    if outcome.state != "ready" and is_from_ack(outcome.stored):
        noted.append(TAKING_OVER)
    conditions = [*noted, *unsupported(outcome), *_outcome_conditions(outcome)]
    return replace(status, conditions=dated(conditions, outcome.stored.conditions))


def unsupported(outcome: Outcome[Any]) -> list[AckCondition]:
    message = f"not implemented, and without effect: {', '.join(outcome.unsupported)}"
    return [condition(ADVISORY, "True", message, _UNSUPPORTED)] if outcome.unsupported else []


def failure(outcome: Outcome[Any]) -> AckCondition:
    error = outcome.error
    if isinstance(error, AlreadyExists):
        return condition(TERMINAL, "True", "Resource already exists", error.advice)
    permanent = isinstance(error, Failure) and error.permanent and not outcome.object.deleting
    return condition(TERMINAL if permanent else RECOVERABLE, "True", outcome.message)


def dated(conditions: Iterable[AckCondition], stored: Iterable[AckCondition]) -> tuple[AckCondition, ...]:
    """The last condition of each type. Its time moves only when its status does."""
    since = {(old.type, old.status): old.last_transition_time for old in stored}
    now = datetime.now(UTC).replace(microsecond=0)
    return tuple(
        replace(new, last_transition_time=since.get((new.type, new.status)) or now)
        for new in {each.type: each for each in conditions}.values()
    )


def _outcome_conditions(outcome: Outcome[Any]) -> list[AckCondition]:
    if outcome.state == "failed" or isinstance(outcome.error, InUse | Throttled):
        cause = failure(outcome)
        synced = "False" if cause.type == TERMINAL else "Unknown"
        return [
            cause,
            condition(SYNCED, synced, NOT_SYNCED, outcome.message),
            condition("Ready", "False", outcome.message, cause.type),
        ]
    if outcome.state == "ready":
        found = condition(SYNCED, "True", IS_SYNCED)
    elif isinstance(outcome.error, RoleMissing):
        found = condition(SYNCED, "False", NO_ROLE, outcome.message)
    else:
        synced = "Unknown" if outcome.reason == "OutcomeUnknown" else "False"
        found = condition(SYNCED, synced, NOT_SYNCED, outcome.message)
    return [found, replace(found, type="Ready")]
