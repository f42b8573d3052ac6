"""Whether a bucket's configuration is the wanted one, although S3 rewrites what it is given."""

from __future__ import annotations

from typing import Any

from tenure import to_json

# S3 chooses these if they are left out.
_FILLED_IN = frozenset({"id", "priority", "deleteMarkerReplication", "storageClass"})
_ORDERED = frozenset({"corsRules", "routingRules"})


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
