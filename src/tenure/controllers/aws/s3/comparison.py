"""Whether a bucket's configuration is the wanted one, although S3 rewrites what it is given."""

from __future__ import annotations

import json
import re
from typing import Any

from tenure import to_json

# S3 chooses these if they are left out.
_FILLED_IN = frozenset({"id", "priority", "deleteMarkerReplication", "storageClass"})
_ORDERED = frozenset({"corsRules", "routingRules"})
_ROOT = re.compile(r"arn:[a-z-]+:iam::(\d{12}):root")


def is_empty(configuration: object) -> bool:
    return not _pruned(to_json(configuration))


def same_configuration(want: object, have: object) -> bool:
    return _same(_pruned(to_json(want)), _pruned(to_json(have)), "")


def _pruned(value: Any) -> Any:
    """Without what is false or empty, which S3 adds and drops freely."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item))} or None
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item))]
    return value


def _same(want: Any, have: Any, key: str) -> bool:
    if isinstance(want, dict) and isinstance(have, dict):
        keys = want.keys() | (have.keys() - _FILLED_IN)
        return all(_same(want.get(each), have.get(each), each) for each in keys)
    if isinstance(want, list) and isinstance(have, list):
        if len(want) != len(have):
            return False
        in_order = all(_same(a, b, key) for a, b in zip(want, have, strict=True))
        return in_order or (key not in _ORDERED and _same_in_any_order(want, have, key))
    if key == "name" and want and have:  # A filter rule's `prefix` comes back as `Prefix`.
        return bool(want.lower() == have.lower())
    return bool(want == have)


def _same_in_any_order(want: list[Any], have: list[Any], key: str) -> bool:
    left = list(have)
    # The items that say most go first, as one without an ID could take another's match.
    for item in sorted(want, key=lambda item: -len(item) if isinstance(item, dict) else 0):
        index = next((i for i, other in enumerate(left) if _same(item, other, key)), None)
        if index is None:
            return False
        del left[index]
    return True


def parse_policy(text: str) -> object | None:
    """The policy in a form that is equal for equal meanings. None if it is no JSON object."""
    try:
        document = json.loads(text)
        return _meaning({"Version": "2008-10-17", **document}, "") if isinstance(document, dict) else None
    except (ValueError, RecursionError):
        return None


def _meaning(value: Any, key: str) -> frozenset[object]:
    """Always a set, since IAM reads one value and a list of one alike, and ignores order."""
    if isinstance(value, list):
        return frozenset().union(*(_meaning(item, key) for item in value))
    if key in ("Principal", "NotPrincipal") and value == "*":
        value = {"AWS": "*"}
    if isinstance(value, dict):
        members = {
            name: item for name, item in value.items() if (name, item) not in (("Sid", ""), ("Id", ""))
        }
        return frozenset([frozenset((name, _meaning(item, name)) for name, item in members.items())])
    text = value if isinstance(value, str) else json.dumps(value)
    root = _ROOT.fullmatch(text) if key == "AWS" else None
    return frozenset([root[1] if root else text])
