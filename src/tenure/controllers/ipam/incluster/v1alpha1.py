"""Address pools in v1alpha1. An annotation keeps the fields that the other version cannot express."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from tenure import Version
from tenure.controllers.capi.addresses import format_address, network, parse_cidr

Json = dict[str, Any]

_OLD_SPEC = "cluster.x-k8s.io/conversion-data"
_NEW_FIELDS = "tenure.dev/v1alpha2-fields"
_IN_BOTH = ("addresses", "prefix", "gateway")
_ONLY_OLD = ("subnet", "start", "end")


def _up(pool: Json) -> Json:
    old = _completed(pool.get("spec") or {})
    # Fields of neither version stay, so that validation can name them.
    pool["spec"] = (
        {k: v for k, v in old.items() if k not in _ONLY_OLD} | _noted(pool, _NEW_FIELDS) | _meaning(old)
    )
    _note(pool, _NEW_FIELDS, None)
    if _in_both(pool["spec"]) != old != _noted(pool, _OLD_SPEC).get("spec"):
        _note(pool, _OLD_SPEC, {"spec": old})
    return pool


def _down(pool: Json) -> Json:
    new, old = pool.get("spec") or {}, _noted(pool, _OLD_SPEC).get("spec")
    pool["spec"] = _in_both(new)
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        if _meaning(old) == _in_both(new) != old:
            pool["spec"] = old
            if pool["metadata"]["annotations"][_OLD_SPEC] == _dump({"spec": old}):
                _note(pool, _OLD_SPEC, None)
    _note(pool, _NEW_FIELDS, {key: value for key, value in new.items() if key not in _IN_BOTH})
    return pool


def _completed(old: Json) -> Json:
    """The spec with the start, end and prefix that its subnet implies, which upstream fills in too."""
    if not old.get("subnet"):
        return old
    try:
        address, length = parse_cidr(old["subnet"])
    except ValueError as error:
        raise ValueError(f"spec.subnet: {error}") from None
    subnet = network(address, length)
    return old | {
        "start": old.get("start") or format_address(min(subnet.start + 1, subnet.stop - 1)),
        "end": old.get("end") or format_address(max(subnet.stop - 2, subnet.start)),
        "prefix": old.get("prefix") or length,
    }


def _meaning(old: Any) -> Json:
    """The addresses, prefix and gateway that a v1alpha1 spec stands for."""
    old = _completed(old)
    start, end = old.get("start"), old.get("end")
    addresses = [*(old.get("addresses") or ()), *([f"{start}-{end}"] if start and end else ())]
    return _in_both(old) | {"addresses": addresses, "prefix": old.get("prefix") or 0}


def _in_both(spec: Json) -> Json:
    return {key: value for key, value in spec.items() if key in _IN_BOTH}


def _noted(pool: Json, annotation: str) -> Json:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(pool["metadata"]["annotations"][annotation]))
    return {}


def _note(pool: Json, annotation: str, value: Json | None) -> None:
    metadata = pool.setdefault("metadata", {})
    notes = {
        key: text for key, text in (metadata.pop("annotations", None) or {}).items() if key != annotation
    }
    if notes := notes | ({annotation: _dump(value)} if value else {}):
        metadata["annotations"] = notes


def _dump(value: Json) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


V1ALPHA1 = Version("v1alpha1", up=_up, down=_down)
