"""Reading fields of objects that have no model. A field of the wrong type counts as absent."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

Body = Mapping[str, Any]


def value(body: object, path: str) -> Any:
    for key in path.split("."):
        body = body.get(key) if isinstance(body, Mapping) else None
    return body


def text(body: object, path: str) -> str:
    found = value(body, path)
    return found if isinstance(found, str) else ""


def items(body: object, path: str) -> list[Any]:
    found = value(body, path)
    return found if isinstance(found, list) else []


def moment(body: object, path: str) -> datetime | None:
    return time_of(text(body, path))


def time_of(stamp: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(stamp)
    except ValueError:
        return None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def condition(body: object, type: str) -> Body:
    return next((each for each in items(body, "status.conditions") if text(each, "type") == type), {})


def selects(selector: object, labels: Mapping[str, str]) -> bool:
    """Whether a label selector matches. An empty one matches everything."""
    wanted = value(selector, "matchLabels")
    if isinstance(wanted, Mapping) and any(labels.get(key) != wanted[key] for key in wanted):
        return False
    return all(_holds(rule, labels.get(text(rule, "key"))) for rule in items(selector, "matchExpressions"))


def _holds(rule: object, label: str | None) -> bool:
    listed = label in items(rule, "values")
    outcomes = {"In": listed, "NotIn": not listed, "Exists": label is not None, "DoesNotExist": label is None}
    return outcomes.get(text(rule, "operator"), False)
