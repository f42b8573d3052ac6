"""A value that no person wrote is never enforced against a safer one.

A safeguard is a spec field that keeps data or access safe, such as deletion protection or a retention period.
ACK, adoption and late initialisation all write such fields, and the spec does not say who did. So a value
counts as a person's only if the object created its resource with it, or if it was seen to be edited in.

`Memo.authors` has an entry for each safeguard: `_PERSON`, or the digest of a value that may lower nothing.
Until a new object has a resource, the digest comes after `_IF_CREATED`.
A missing entry gives no right to lower anything either, so losing the memo is safe.
"""

from __future__ import annotations

from typing import Any

from tenure import Model, replace, to_json
from tenure.controllers.aws.drivers.kind import Found, Kind, P
from tenure.controllers.aws.models.memo import Memo, digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import wire_name
from tenure.controllers.aws.models.takeover import is_from_ack

_PERSON, _IF_CREATED = "person", "new:"


def note_authors(kind: Kind[Any], obj: AckResource, spec: Model, memo: Memo, *, origin: str | None) -> None:
    """Enters who wrote each safeguard of this version of the spec."""
    is_new = origin is None and not (obj.status and obj.status.ack_resource_metadata)
    note_origin(memo, origin)
    for name in kind.safeguards:
        value = getattr(spec, name)
        if is_new:
            memo.authors[name] = _digest(value) if _is_off(value) else _IF_CREATED + _digest(value)
        elif _was_edited(name, value, memo) and not is_from_ack(obj.status):
            memo.authors[name] = _PERSON
        else:
            memo.authors[name] = _digest(value)


def note_origin(memo: Memo, origin: str | None) -> None:
    """A new object that finds its resource may be a restored one, whose spec ACK has written into."""
    for name, author in memo.authors.items():
        if origin and author.startswith(_IF_CREATED):
            memo.authors[name] = _PERSON if origin == "created" else author.removeprefix(_IF_CREATED)


def note_effect(kind: Kind[P], spec: P, found: Found, memo: Memo) -> None:
    """An edit that turns a safeguard off works once. If someone turns it on again in AWS, it stays on."""
    if not kind.safeguards:
        return
    have = kind.spec_of(found, ())
    for name in kind.safeguards:
        value = getattr(spec, name)
        if value is None and name in kind.late:
            memo.authors[name] = _digest(getattr(have, name))  # This is being written into the spec.
        elif _turns_off(value) and kind.safest(name, spec, have) == value:
            memo.authors[name] = _digest(value)


def enforced(kind: Kind[P], spec: P, found: Found) -> P:
    """The spec, with AWS's value in each safeguard that it has no right to lower."""
    return replace(spec, **_kept(kind, spec, found))


def advice(kind: Kind[P], spec: P, found: Found) -> str | None:
    fields = ", ".join(f"spec.{wire_name(type(spec), name)}" for name in _kept(kind, spec, found))
    if not fields:
        return None
    return (
        f"not enforced, as AWS has a safer value: {fields}. To lower one, put AWS's value into the spec, "
        "and then change it"
    )


def turned_off(kind: Kind[Any], obj: AckResource, memo: Memo) -> frozenset[str]:
    """The safeguards that a person has just set to false. Only those may be lifted for a delete."""
    if obj.spec is None or is_from_ack(obj.status):
        return frozenset()
    return frozenset(
        name
        for name in kind.safeguards
        if getattr(obj.spec, name) is False and _was_edited(name, False, memo)
    )


def _kept(kind: Kind[P], spec: P, found: Found) -> dict[str, Any]:
    names = [name for name in kind.safeguards if found.memo.authors.get(name) != _PERSON]
    if not names:
        return {}
    have = kind.spec_of(found, ())
    safest = {name: kind.safest(name, spec, have) for name in names}
    return {name: value for name, value in safest.items() if value != getattr(spec, name)}


def _was_edited(name: str, value: object, memo: Memo) -> bool:
    return memo.authors.get(name) not in (None, _digest(value), _IF_CREATED + _digest(value))


def _is_off(value: object) -> bool:
    return value is None or value is False


def _turns_off(value: object) -> bool:
    """Whether the value is off, or has a switch inside it that is."""
    parts = (getattr(value, name) for name in value.__struct_fields__) if isinstance(value, Model) else ()
    return _is_off(value) or any(part is not None and _turns_off(part) for part in parts)


def _digest(value: object) -> str:
    return digest(to_json(value))[:8]
