"""For each of a bucket's safeguards, the safer of the spec's configuration and S3's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenure import replace
from tenure.controllers.aws.services.s3.comparison import same_configuration
from tenure.controllers.aws.services.s3.generated import (
    Encryption,
    Lifecycle,
    ObjectLock,
    OwnershipControls,
    PublicAccessBlock,
    Switch,
)


def _versioning(want: Switch | None, have: Switch | None) -> Switch | None:
    return have if _is_on(have) and not _is_on(want) else want


def _abac(want: Switch | None, have: Switch | None) -> Switch | None:
    return want and _versioning(want, have)


def _is_on(switch: Switch | None) -> bool:
    return switch is not None and switch.status == "Enabled"


def _public_access_block(want: PublicAccessBlock | None, have: PublicAccessBlock | None) -> object:
    blocked = {name: True for name in PublicAccessBlock.__struct_fields__ if getattr(have, name, None)}
    return want and replace(want, **blocked)


def _encryption(want: Encryption | None, have: Encryption | None) -> Encryption | None:
    return have if want and _uses_kms(have) and not _uses_kms(want) else want


def _uses_kms(encryption: Encryption | None) -> bool:
    defaults = (
        [rule.apply_server_side_encryption_by_default for rule in encryption.rules] if encryption else []
    )
    return any("kms" in (each.sse_algorithm or "") for each in defaults if each)


def _ownership_controls(want: OwnershipControls | None, have: OwnershipControls | None) -> object:
    return have if want and ends_acls(have) and not ends_acls(want) else want


def ends_acls(controls: OwnershipControls | None) -> bool:
    return any(
        rule.object_ownership == "BucketOwnerEnforced" for rule in (controls.rules if controls else ())
    )


def _object_lock(want: ObjectLock | None, have: ObjectLock | None) -> ObjectLock | None:
    (wanted_days, wants_compliance), (days, has_compliance) = _retention(want), _retention(have)
    return have if days > wanted_days or (has_compliance and not wants_compliance) else want


def _retention(lock: ObjectLock | None) -> tuple[int, bool]:
    """The days, and whether nobody can shorten them."""
    retention = lock.rule.default_retention if lock and lock.rule else None
    if retention is None:
        return 0, False
    return retention.days or 365 * (retention.years or 0), retention.mode == "COMPLIANCE"


def _lifecycle(want: Lifecycle | None, have: Lifecycle | None) -> Lifecycle | None:
    """A rule that expires objects is not put back after someone has removed or changed it."""
    present = have.rules if have else ()
    for rule in want.rules if want else ():
        expires = rule.status == "Enabled" and (rule.expiration or rule.noncurrent_version_expiration)
        if expires and not any(same_configuration(rule, other) for other in present):
            return have
    return want


SAFEST: dict[str, Callable[[Any, Any], object]] = {
    "abac": _abac,
    "encryption": _encryption,
    "lifecycle": _lifecycle,
    "object_lock_configuration": _object_lock,
    "ownership_controls": _ownership_controls,
    "public_access_block": _public_access_block,
    "versioning": _versioning,
}
