"""Converting objects between a kind's older versions and the version of its model."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Conversion, Kind, Version
from tenure.kube.model.round_trip import losslessly


def api_versions(kind: Kind) -> list[str]:
    """Every apiVersion that the kind can be read as, its own first."""
    return [kind.api_version, *(f"{kind.group}/{version.name}" for version in kind.older)]


def convert(body: Mapping[str, Any], kind: Kind, api_version: str) -> dict[str, Any]:
    """A copy of the object in another version of its kind. Raises a TenureError if there is none."""
    older = {f"{kind.group}/{version.name}": version for version in kind.older}
    source, obj = body.get("apiVersion"), copy.deepcopy(dict(body))
    for named in (source, api_version):
        if named not in api_versions(kind):
            raise TenureError(f"{kind.name} is known as {' or '.join(api_versions(kind))}, not {named}")
    if source == api_version:
        return obj
    try:
        if source in older:
            version = older[source]
            obj = _step(obj, version, version.up, version.down) | {"apiVersion": kind.api_version}
        if api_version in older:
            version = older[api_version]
            obj = _step(obj, version, version.down, version.up) | {"apiVersion": api_version}
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        # No schema has been applied yet, so the functions may trip over a field of the wrong type.
        cause = str(error) if isinstance(error, ValueError) else f"a field is malformed ({error!r})"
        raise TenureError(f"cannot be converted to {api_version.rpartition('/')[2]}: {cause}") from None
    return obj


def _step(obj: dict[str, Any], version: Version, there: Conversion, back: Conversion) -> dict[str, Any]:
    return losslessly(obj, there, back) if version.keep_remainder else there(obj)


def newest(body: Mapping[str, Any], kinds: Iterable[Kind]) -> Mapping[str, Any]:
    """The object in its model's version if it is in an older one of these kinds, and otherwise as it is."""
    for kind in kinds:
        if body.get("kind") == kind.name and body.get("apiVersion") in api_versions(kind)[1:]:
            return convert(body, kind, kind.api_version)
    return body
