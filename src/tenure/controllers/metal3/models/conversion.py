"""Converting between v1beta1 and v1beta2. Pure functions on plain data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tenure import Version
from tenure.controllers.metal3.models.fields import METAL3_IPAM

Object = dict[str, Any]

_POOL_LISTS = {
    f"{part}FromIPPool": f"{part}FromPool" for part in ("ipAddresses", "prefixes", "gateways", "dnsServers")
}
_ZERO_MEANS_DEFAULT = ("step", "mtu")


def _template_up(obj: Object) -> Object:
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    spec.pop("templateReference", None)
    _rename(spec.get("metaData") or {}, _POOL_LISTS)
    for bond in _bonds(spec):
        _reshape(bond, "parameters", dict, lambda old: [_parameter(*item) for item in sorted(old.items())])
    _reshape(status, "indexes", dict, _index_list)
    _drop_unset(spec)
    _drop_unset(status)
    return obj


def _template_down(obj: Object) -> Object:
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    meta = spec.get("metaData") or {}
    _rename(meta, {new: old for old, new in _POOL_LISTS.items()})
    for pool in [*(entry for name in _POOL_LISTS for entry in meta.get(name) or ()), *_pool_refs(spec)]:
        pool.update({"apiGroup": METAL3_IPAM, "kind": "IPPool"} | pool)
    for bond in _bonds(spec):
        _reshape(bond, "parameters", list, lambda new: {e.get("name", ""): e.get("value") for e in new})
    _reshape(status, "indexes", list, lambda new: {e.get("name", ""): e["index"] for e in new})
    return obj


def _user_up(obj: Object) -> Object:
    """For claims and data, whose references lose all but the name and the namespace."""
    for part in (obj.get("spec") or {}, obj.get("status") or {}):
        part.pop("templateReference", None)
        for name in ("template", "claim", "renderedData"):
            _reshape(part, name, dict, lambda old: {k: old[k] for k in ("name", "namespace") if k in old})
        _drop_unset(part)
    return obj


def _user_down(obj: Object) -> Object:
    """Every v1beta2 claim and data is a v1beta1 one as it stands."""
    return obj


def _rename(meta: Object, names: dict[str, str]) -> None:
    for source, target in names.items():
        if target in meta:
            raise ValueError(f"spec.metaData.{target} is called {source} in this version")
        if source in meta:
            meta[target] = meta.pop(source)


def _reshape(holder: Object, name: str, form: type, change: Callable[[Any], Any]) -> None:
    if holder.get(name) is None:
        return
    if not isinstance(holder[name], form):
        raise ValueError(f"{name} must be a {'map' if form is dict else 'list'} in this version")
    holder[name] = change(holder[name])


def _parameter(name: str, value: Any) -> Object:
    return {"name": name} if value is None else {"name": name, "value": value}


def _index_list(indexes: dict[str, int]) -> list[Object]:
    names = {index: name for name, index in sorted(indexes.items())}
    return [{"name": names[index], "index": index} for index in sorted(names)]


def _bonds(spec: Object) -> list[Object]:
    return ((spec.get("networkData") or {}).get("links") or {}).get("bonds") or []


def _pool_refs(spec: Object) -> Iterator[Object]:
    for networks in ((spec.get("networkData") or {}).get("networks") or {}).values():
        for network in networks or ():
            gateways = [route.get("gateway") or {} for route in network.get("routes") or ()]
            yield from filter(None, (holder.get("fromPoolRef") for holder in (network, *gateways)))


def _drop_unset(value: Any) -> None:
    """v1beta1 may write "unset" as an empty value, which v1beta2 rejects. A `value` is the user's own."""
    if isinstance(value, list):
        for item in value:
            _drop_unset(item)
    elif isinstance(value, dict):
        for name in [name for name in value if name != "value"]:
            if value[name] in ("", [], None) or (name in _ZERO_MEANS_DEFAULT and value[name] == 0):
                del value[name]
            else:
                _drop_unset(value[name])


TEMPLATE = Version("v1beta1", up=_template_up, down=_template_down, keep_remainder=True)
CLAIM = DATA = Version("v1beta1", up=_user_up, down=_user_down, keep_remainder=True)
