"""Using an older version of another project's kind, on a cluster that does not serve the model's version.

The rest of Tenure sees only the model's version. Objects and patches are converted here, on the way.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import msgspec

from tenure.kube.errors import TenureError
from tenure.kube.model.base import to_json
from tenure.kube.model.patches import difference, merged
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.model.versions import convert


@functools.cache
def candidates(kind: Kind) -> tuple[Kind, ...]:
    """The kind at each version that may be used, best first. Our own CRDs always serve the model's."""
    older = kind.older if kind.origin == "foreign" else ()
    return (kind, *(dataclasses.replace(kind, version=version.name) for version in older))


def to_model(data: bytes | msgspec.Raw, kind: Kind) -> bytes | msgspec.Raw:
    """An object in the model's version. If it cannot be converted, the decoder reports that later."""
    try:
        return msgspec.json.encode(convert(msgspec.json.decode(data), kind, kind.api_version))
    except (TenureError, msgspec.DecodeError, RecursionError):
        return data


def body_for(obj: Resource, served: Kind, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The object, with a merge patch applied if one is given, in the served version."""
    kind = obj.__kind__
    body = {"apiVersion": kind.api_version, "kind": kind.name, **to_json(obj)}
    return body if served is kind else convert(merged(body, changes or {}), kind, served.api_version)


def patch_for(obj: Resource, served: Kind, changes: Mapping[str, Any]) -> Mapping[str, Any]:
    """The merge patch that makes the same change in the served version."""
    if served is obj.__kind__:
        return changes
    patch = difference(body_for(obj, served), body_for(obj, served, changes))
    return patch | {"metadata": changes.get("metadata", {})}
