"""Decoding objects one at a time, so that an object which fits no model does not hide the others."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

import msgspec

from tenure.kube.model.base import Model, unknown_fields
from tenure.kube.model.deep_json import decode_json, explain
from tenure.kube.model.resource import Kind, Meta, Resource, kind_of

R = TypeVar("R", bound=Resource)


class Undecodable(Resource):
    # Stands in for an object that does not fit its model. Its metadata is whole, so it can still be
    # reported on and deleted, and `status` is there if that part fits.

    error: str
    status: Any = None


class _Loose(msgspec.Struct):
    metadata: Meta = Meta()
    status: msgspec.Raw = msgspec.Raw(b"null")


class _Spec(msgspec.Struct):
    spec: Any = None


_LOOSE = msgspec.json.Decoder(_Loose)
_SPEC = msgspec.json.Decoder(_Spec, float_hook=float)


def decode(model: type[R], data: bytes | msgspec.Raw) -> R:
    """The object, or an `Undecodable` of its kind."""
    try:
        decoded: R = decode_json(_decoder(kind_of(model)), data)
    except msgspec.ValidationError as error:
        return _undecodable(kind_of(model), data, explain(error))  # type: ignore[return-value]
    except msgspec.DecodeError:
        raise
    except Exception as error:  # From a model's own `__post_init__`.
        return _undecodable(kind_of(model), data, f"{type(error).__name__}: {error}")  # type: ignore[return-value]
    return decoded


def decode_metadata(kind: Kind, data: bytes | msgspec.Raw) -> Resource:
    """An object of the kind with its metadata alone. The model must require no other field."""
    return kind.model(metadata=metadata_of(data))


def metadata_of(data: bytes | msgspec.Raw) -> Meta:
    meta: Meta = decode_json(_LOOSE, data).metadata
    return meta


def stand_in(kind: Kind, metadata: Meta) -> Resource:
    """An object of the kind of which only the metadata is known."""
    return _stand_in(kind)(metadata=metadata, error="it no longer exists")


def unknown_spec_fields(kind: Kind, data: bytes | msgspec.Raw) -> tuple[str, ...]:
    """The paths under `spec` that the model has no field for."""
    return tuple(unknown_fields(kind.field_types.get("spec", Model), decode_json(_SPEC, data).spec, "spec"))


@functools.cache
def _decoder(kind: Kind) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind.model)


@functools.cache
def _stand_in(kind: Kind) -> type[Undecodable]:
    class StandIn(Undecodable):
        __kind__ = kind

    return StandIn


def _undecodable(kind: Kind, data: bytes | msgspec.Raw, error: str) -> Undecodable:
    loose = decode_json(_LOOSE, data)
    try:
        status = msgspec.json.decode(loose.status, type=kind.field_types["status"])
    except Exception:
        status = None
    return _stand_in(kind)(metadata=loose.metadata, error=error, status=status)
