"""Whether AWS has what a spec asks for, although it fills in and rewrites what it is given."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

from tenure import Model

_ROOT = re.compile(r"arn:[a-z-]+:iam::(\d{12}):root")


def covers(want: Any, have: Any) -> bool:
    """Whether `have` has every value that `want` gives. Lists are in any order, and AWS may omit a false."""
    if want is None or want == have:
        return True
    if isinstance(want, Model):
        return all(covers(getattr(want, name), getattr(have, name, None)) for name in want.__struct_fields__)
    if want and isinstance(want, tuple):
        return len(want) == len(have or ()) and _each_has_a_match(want, have)
    return want == () or (not want and have is None)


def _each_has_a_match(want: tuple[Any, ...], have: tuple[Any, ...]) -> bool:
    """A bipartite matching, since an item that says little could take another's only match."""
    taken: dict[int, int] = {}

    def place(item: int, tried: set[int]) -> bool:
        for slot in range(len(have)):
            if slot not in tried and covers(want[item], have[slot]):
                tried.add(slot)
                if slot not in taken or place(taken[slot], tried):
                    taken[slot] = item
                    return True
        return False

    return all(place(item, set()) for item in range(len(want)))


def is_whole(want: Model, have: Model, *, but: Collection[str] = ()) -> bool:
    """As `covers`, for an item that is sent whole, so that a field which it leaves out has to go."""
    left_out = [name for name in want.__struct_fields__ if name not in but and not getattr(want, name)]
    return covers(want, have) and not any(getattr(have, name) for name in left_out)


def same_json(want: str | None, have: str | None) -> bool:
    try:
        return bool(json.loads(want or "{}") == json.loads(have or "{}"))
    except (ValueError, RecursionError):
        return want == have


def is_alias(key: str | None) -> bool:
    """AWS shows a KMS key as its ARN, so an alias can only be compared with what was last sent."""
    return "alias/" in (key or "")


def same_key(want: str, have: str | None) -> bool:
    return have is not None and (want == have or have.endswith(f":key/{want}"))


def same_policy(want: str | None, have: str | None) -> bool:
    if not (want and have):
        return not (want or have)
    meaning = parse_policy(want)
    return want == have or (meaning is not None and meaning == parse_policy(have))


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
