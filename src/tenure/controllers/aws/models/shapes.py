"""Models with ACK's field names, and their translation to and from the SDK's dicts.

ACK and the SDK use the same words and differ in case alone (`enableDNSSupport`, `EnableDnsSupport`).
So nothing is mapped field by field: requests follow botocore's service model, and replies follow ours.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias, TypeVar

import msgspec
import msgspec.inspect

from tenure import Model, to_json

M = TypeVar("M", bound=Model)

Data: TypeAlias = dict[str, Any]

_info: Callable[[Any], Any] = functools.cache(msgspec.inspect.type_info)

_SPELLINGS = {"ids": "IDs", "ipv4": "IPv4", "ipv6": "IPv6", "acls": "ACLs", "vgws": "VGWs", "arns": "ARNs"}
_CAPITALS = "AAAA ACL ACP API ARN ASN AZ CIDR DB DHCP DNS DNS64 EBS ECMP GPU IAM ID IP IPAM KMS SSE URL VPC"
_SPELLINGS |= {word.lower(): word for word in _CAPITALS.split()}


def ack_name(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(_SPELLINGS.get(word) or word.capitalize() for word in rest)


class Shape(Model, rename=ack_name):
    pass


def to_request(value: Any, shape: Any) -> Any:
    """Models and dicts with keys in any case, as parameters for a botocore shape. None is left out."""
    if isinstance(value, Model):
        value = to_json(value)
    if shape.type_name == "structure":
        names = {_fold(name): name for name in shape.members}
        members = {names[_fold(key)]: item for key, item in value.items() if item is not None}
        return {name: to_request(item, shape.members[name]) for name, item in members.items()}
    if shape.type_name == "list":
        if isinstance(value, Mapping):  # Tags or attributes, for a service that takes pairs.
            value = [dict(zip(shape.member.members, pair, strict=True)) for pair in value.items()]
        return [to_request(item, shape.member) for item in value]
    return value


def from_reply(data: Mapping[str, Any], model: type[M], **overrides: Any) -> M:
    """The part of a reply that the model has fields for. `overrides` are values under its own names."""
    info = _info(model)
    wire = {field.name: field.encode_name for field in info.fields}
    stated = {wire[name]: msgspec.to_builtins(value) for name, value in overrides.items()}
    fields = {key: value for key, value in (_pick(data, info) | stated).items() if value is not None}
    return msgspec.convert(fields, model)


def given(spec: Model, *, but: Collection[str] = ()) -> Data:
    """The fields that have a value, as parameters. An empty list is none, and `tags` are never among them."""
    values = {name: getattr(spec, name) for name in spec.__struct_fields__ if name not in (*but, "tags")}
    return {name: value for name, value in values.items() if value not in (None, ())}


def only_for(shape: Any, parameters: Data) -> Data:
    """The parameters that the botocore shape has a member for."""
    names = set(map(_fold, shape.members))
    return {name: value for name, value in parameters.items() if _fold(name) in names}


def wire_name(model: type[Model], name: str) -> str:
    return str(next(field.encode_name for field in _info(model).fields if field.name == name))


def takes_list(model: type[Model], name: str) -> bool:
    return any(field.name == name and field.default == () for field in _info(model).fields)


def _pick(value: Any, info: Any) -> Any:
    match info:
        case msgspec.inspect.UnionType(types=(inner, _)):
            return _pick(value, inner)
        case msgspec.inspect.VarTupleType(item_type=inner):
            return [_pick(item, inner) for item in value]
        case msgspec.inspect.StructType(fields=fields):
            folded = {_fold(key): item for key, item in value.items() if item not in (None, "")}
            present = [(field, key) for field in fields if (key := _fold(field.encode_name)) in folded]
            return {field.encode_name: _pick(folded[key], field.type) for field, key in present}
    return value


def _fold(name: str) -> str:
    return name.replace("_", "").lower()
