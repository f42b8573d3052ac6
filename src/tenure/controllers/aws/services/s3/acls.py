"""A bucket's ACL: what a spec asks for and what S3 shows, both as sets of grants. Pure functions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Protocol, TypeAlias

from tenure import Difference, Problem
from tenure.controllers.aws.models.shapes import Data, ack_name

Grants: TypeAlias = set[tuple[str, str, str]]
"""Each is a permission, `id` or `uri`, and the grantee."""

_FIELDS = {
    "FULL_CONTROL": "grant_full_control",
    "READ": "grant_read",
    "READ_ACP": "grant_read_acp",
    "WRITE": "grant_write",
    "WRITE_ACP": "grant_write_acp",
}
_GROUPS = "http://acs.amazonaws.com/groups/"
# What each canned ACL grants besides full control to the owner.
_CANNED = {
    "private": [],
    "public-read": [("READ", "global/AllUsers")],
    "public-read-write": [("READ", "global/AllUsers"), ("WRITE", "global/AllUsers")],
    "authenticated-read": [("READ", "global/AuthenticatedUsers")],
    "log-delivery-write": [("WRITE", "s3/LogDelivery"), ("READ_ACP", "s3/LogDelivery")],
    "bucket-owner-read": [],
    "bucket-owner-full-control": [],
}
_GRANTEE = re.compile(r'\s*(id|uri)\s*=\s*"?([!#-~]+)"?\s*', re.IGNORECASE)


class AclSpec(Protocol):
    """A Bucket's spec: `acl`, and the grant fields in `_FIELDS`."""

    @property
    def acl(self) -> str | None: ...


def acl_problems(spec: AclSpec) -> Iterator[Problem]:
    if spec.acl and _canned_name(spec) not in _CANNED:
        yield Problem("spec.acl", f"it must be one of {', '.join(_CANNED)}")
    for field in () if spec.acl else _FIELDS.values():
        if (text := getattr(spec, field)) and not all(map(_GRANTEE.fullmatch, text.split(","))):
            yield Problem(f"spec.{ack_name(field)}", "write id=... or uri=..., with commas between")


def acl_change(spec: AclSpec, acl: Data) -> Data | None:
    """The parameters for PutBucketAcl, unless `acl` (from GetBucketAcl) is already right."""
    listed: Grants = {
        (permission, match[1].lower(), match[2])
        for permission, field in _FIELDS.items()
        for part in (getattr(spec, field) or "").split(",")
        if (match := _GRANTEE.fullmatch(part))
    }
    if listed and not spec.acl:
        return None if listed == _shown(acl) else _as_fields(listed)
    canned = _canned_name(spec)
    return None if _canned(canned, acl) == _shown(acl) else {"ACL": canned}


def acl_differences(acl: Data, parameters: Data) -> list[Difference]:
    """What PutBucketAcl does with the parameters from `acl_change`."""
    before = acl_fields(acl) or {"acl": "private"}
    after = {field.lower(): value for field, value in parameters.items()}
    changed = [field for field in before | after if before.get(field) != after.get(field)]
    return [Difference(ack_name(field), before.get(field), after.get(field)) for field in changed]


def acl_fields(acl: Data) -> Data:
    """The spec fields that describe the ACL. A private one needs none."""
    shown = _shown(acl)
    name = next((name for name in _CANNED if _canned(name, acl) == shown), None)
    return _as_fields(shown) if name is None else {} if name == "private" else {"acl": name}


def _canned_name(spec: AclSpec) -> str:
    """On adoption, ACK lists every canned ACL that fits, with | between them. It applies the first."""
    return (spec.acl or "private").partition("|")[0]


def _shown(acl: Data) -> Grants:
    return {
        (grant["Permission"], key.lower(), grant["Grantee"][key])
        for grant in acl["Grants"]
        for key in ("ID", "URI")
        if key in grant["Grantee"]
    }


def _canned(name: str, acl: Data) -> Grants:
    groups = {(permission, "uri", _GROUPS + group) for permission, group in _CANNED[name]}
    return {("FULL_CONTROL", "id", acl["Owner"]["ID"]), *groups}


def _as_fields(grants: Grants) -> Data:
    fields = {
        field: ",".join(f'{key}="{grantee}"' for given, key, grantee in sorted(grants) if given == permission)
        for permission, field in _FIELDS.items()
    }
    return {field: text for field, text in fields.items() if text}
