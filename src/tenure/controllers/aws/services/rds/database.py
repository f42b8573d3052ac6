"""What instances and clusters share: a unique ID that outlasts a rename, a password, and protection."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import ClassVar, TypeVar

from tenure import Context, Difference, Failure, Handle, Secret, Wait, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, protected
from tenure.controllers.aws.drivers.batches import BatchDriver
from tenure.controllers.aws.drivers.changes import AwsFix, all_or_none
from tenure.controllers.aws.drivers.digest_keys import CREATE_KEY
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.secret_values import SecretValue, look_up, reference_in
from tenure.controllers.aws.models.annotations import ADOPTION_POLICY, DELETION_POLICY, OUTCOME
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import marker_in, tags_of
from tenure.controllers.aws.services.rds.driver import RdsDriver
from tenure.controllers.aws.services.rds.generated import DBClusterSpec, DBInstanceSpec
from tenure.controllers.aws.services.rds.modifications import UPGRADE, needs_upgrade, upgrade_has_failed
from tenure.controllers.aws.services.rds.passwords import LAST_APPLIED, TRACKED, password_in
from tenure.controllers.aws.services.rds.snapshots import delete_parameters

S = TypeVar("S", bound=DBInstanceSpec | DBClusterSpec)

REPLACED, AWAITED = "Replaced", "Awaited"
"""What is added to the description."""


class DatabaseDriver(RdsDriver[S], BatchDriver[S]):
    batch_size = 100
    reads, permissions = (Secret,), (CREATE_KEY,)
    terminal_codes = "InvalidParameter", "InvalidParameterValue", "InvalidParameterCombination"
    modifies: ClassVar[str]
    sources: ClassVar[tuple[str, ...]]
    """The spec fields that make it a restored database or a replica."""
    endpoints: ClassVar[tuple[str, ...]]
    """The fields of the status that clients connect to."""
    unique_filter: ClassVar[str]
    """The name of the filter for the second of `id_keys`."""

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        found, unique = await super().search(aws, at, id), (id or "").partition(":")[2]
        if not id or not unique or any(each.id == id for each in found):
            return found
        # It may have been renamed, and something else may have its name.
        ours = next(
            (each for each in await self.read_many(aws, [id]) if each.id.endswith(f":{unique}")), None
        )
        if ours is None:
            return found
        for other in found:
            answer = f"{at.token}={other.id}"
            has_marker = marker_in(other.tags) == at.marker
            if has_marker and (await self._owner(at)).metadata.annotations.get(OUTCOME) == answer:
                return found
            ours.data[REPLACED] = _replaced(self.name_in(ours.id), other.id, answer if has_marker else None)
        return [dataclasses.replace(ours, id=id)]

    async def with_tags(self, aws: Aws, data: Data) -> Found:
        return Found(self.id_in(data), tags_of(data), data)

    async def read_many(self, aws: Aws, ids: Sequence[str]) -> Sequence[Found]:
        wanted = [{"Name": self.unique_filter, "Values": [id.partition(":")[2] for id in ids]}]
        return [await self.with_tags(aws, data) for data in await aws.all(*self.gets[::2], Filters=wanted)]

    async def everything(self, aws: Aws) -> Mapping[str, Found]:
        return {self.id_in(data): await self.with_tags(aws, data) for data in await aws.all(*self.gets[::2])}

    def as_it_is_now(self, found: Found) -> S:
        """Without the pending values, which `spec_of` counts as set."""
        return self.spec_of(dataclasses.replace(found, data=found.data | {"PendingModifiedValues": {}}), ())

    def status_of(self, found: Found) -> AckStatus:
        pending = {**found.data.get("PendingModifiedValues", {}), "MasterUserPassword": None}
        status = super().status_of(
            dataclasses.replace(found, data=found.data | {"PendingModifiedValues": pending})
        )
        # Clients must not be sent to a database that has been retired.
        return replace(status, **dict.fromkeys(self.endpoints)) if REPLACED in found.data else status

    def failure(self, found: Found) -> Failure | Wait | None:
        if REPLACED in found.data:
            return Failure("Replaced", found.data[REPLACED])
        if unusable := super().failure(found):
            return unusable
        # RDS stays `available` for a while after it has accepted a change, which may yet fail.
        if fields := found.data.get(AWAITED):
            return Wait("Updating", f"RDS has yet to change {', '.join(fields)}", seconds=15)
        return None

    def imported(self, spec: S) -> S:
        return replace(
            spec, deletion_protection=spec.deletion_protection or None, backup_retention_period=None
        )

    async def with_password(self, spec: S, obj: AckResource, ctx: Context, *, exists: bool) -> S:
        if not spec.master_user_password or spec.manage_master_user_password:
            return replace(spec, master_user_password=None)
        # With that annotation, a person may have asked for a lost database to be created again.
        needed = not exists or OUTCOME in obj.metadata.annotations
        crosses = self.cloud.options.enable_cross_namespace
        password = await look_up(
            spec.master_user_password, TRACKED, obj, ctx, needed=needed, cross_namespace=crosses
        )
        return replace(spec, master_user_password=password)

    def check_fixed(self, spec: S, found: Found) -> None:
        if REPLACED in found.data:
            raise Failure("Replaced", found.data[REPLACED])
        super().check_fixed(spec, found)

    def tracked(self, spec: S) -> dict[str, str]:
        """Having no password is recorded too, so that a first one counts as a change."""
        password = password_in(spec)
        return (password.tracked if password else {TRACKED: ""}) | {UPGRADE: spec.engine_version or ""}

    def tracked_by_create(self, spec: S) -> dict[str, str]:
        """A restore and a replica take only some fields, and no password."""
        return {} if any(getattr(spec, name) for name in self.sources) else self.tracked(spec)

    def in_effect(self, spec: S, found: Found, origin: str | None) -> set[str]:
        names, password = super().in_effect(spec, found, origin) - {UPGRADE}, password_in(spec)
        if not needs_upgrade(spec, self.spec_of(found, ())):
            names.add(UPGRADE)
        if password is None:
            return names
        return (
            names | set(password.tracked)
            if _stays(password, found, origin)
            else names - set(password.tracked)
        )

    def advice(self, spec: S, found: Found) -> str | None:
        password = password_in(spec)
        return password.advice if password else None

    def annotations(self, memo: Memo) -> dict[str, str]:
        version = memo.sent.get(TRACKED)
        return {LAST_APPLIED: reference_in(version)} if version else {}

    def why_not_create(self, obj: AckResource, spec: S, *, exists: bool) -> Wait | None:
        password = password_in(spec)
        return password.wait if password and not exists else None

    def password_change(self, spec: S, have: S, found: Found) -> Iterator[AwsFix]:
        password = password_in(spec)
        if not password or (have.manage_master_user_password and spec.manage_master_user_password is None):
            return
        if password.wait:
            raise password.wait
        if found.memo.is_new(TRACKED, self.tracked(spec)):
            # In a request of its own, so that a bad password holds nothing else back. It takes effect at
            # once without ApplyImmediately, which would start all that waits for the maintenance window.
            send = self.call(found, self.modifies, MasterUserPassword=password.value)
            shown = Difference(TRACKED, "the old one", "the Secret's", sensitive=True)
            yield AwsFix([shown], send, applies=list(password.tracked))

    def check_upgrade(self, spec: S, have: S, memo: Memo) -> None:
        if upgrade_has_failed(spec, have, memo):
            raise Failure(
                "UpgradeFailed",
                f"RDS accepted the upgrade to {spec.engine_version}, but the database is still on "
                f"{have.engine_version}; its events say why. To try again, set spec.engineVersion to "
                f"{have.engine_version}, and then to the new version",
            )

    def is_protected(self, found: Found) -> bool:
        return bool(found.data.get("DeletionProtection"))

    async def remove(self, aws: Aws, found: Found) -> None:
        owner, guarded = found.owner, self.is_protected(found)
        if guarded and "deletion_protection" not in found.turned_off:
            raise protected("deletionProtection", getattr(owner and owner.spec, "deletion_protection", None))
        parameters = delete_parameters(owner.metadata.annotations if owner else {}, found.data)
        protect = partial(self.call, found, self.modifies)
        steps = [(protect(DeletionProtection=False), protect(DeletionProtection=True))] if guarded else []

        async def delete(aws: Aws) -> None:
            try:
                await self.call(found, self.deletes, **parameters)(aws)
            except AwsError as error:
                if "disable deletion pro" not in str(error):
                    raise
                # RDS lifts the protection a moment late. Putting it back would repeat this for ever.
                raise Wait("NotVisibleYet", str(error), seconds=15) from None

        await all_or_none(aws, steps, delete)


def _stays(password: SecretValue, found: Found, origin: str | None) -> bool:
    """A database that this ledger did not make keeps its password until the one in the Secret changes."""
    if TRACKED in found.memo.sent:
        return password.was_applied(found.memo)
    if origin == "inherited" and found.owner:
        return found.owner.metadata.annotations.get(LAST_APPLIED) == reference_in(password.version or "")
    return origin in ("adopted", "recognised")


def _replaced(new_name: str, other: str, answer: str | None) -> str:
    """`answer` is None if the other database lacks our marker, so that it has to be adopted."""
    if answer:
        remedy = f"annotate this object with {OUTCOME}={answer}"
    else:
        remedy = f"delete this object with {DELETION_POLICY}=retain, and apply it with {ADOPTION_POLICY}"
    return (
        f"the database has been renamed to {new_name}, and {other} has its name, as after a blue/green "
        f"switchover. To manage that one and leave {new_name} to be deleted by hand, {remedy}"
    )
