"""The driver of buckets."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Iterator, Mapping, Sequence

from tenure import Handle, Named, replace
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError, NotSent, terminal, unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, change, difference, request
from tenure.controllers.aws.drivers.comparing import same_policy
from tenure.controllers.aws.drivers.driver import AwsDriver
from tenure.controllers.aws.drivers.kind import Found, Listed, Site
from tenure.controllers.aws.models.annotations import adoption_field, adoption_fields, bad_adoption
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given, wire_name
from tenure.controllers.aws.models.tags import Tag, from_pairs, to_pairs
from tenure.controllers.aws.services.s3 import directories
from tenure.controllers.aws.services.s3.acls import acl_change, acl_differences, acl_fields
from tenure.controllers.aws.services.s3.comparison import is_empty, same_configuration
from tenure.controllers.aws.services.s3.configurations import CONFIGURATIONS, get
from tenure.controllers.aws.services.s3.directories import is_directory
from tenure.controllers.aws.services.s3.generated import BucketSpec, BucketStatus, ObjectLock, Switch, Tagging
from tenure.controllers.aws.services.s3.model import Bucket
from tenure.controllers.aws.services.s3.protections import SAFEST, ends_acls

_ENABLED = Switch(status="Enabled")


class Buckets(AwsDriver[BucketSpec]):
    model = Bucket
    service = "s3"
    stateful, can_be_copied = True, False
    not_found = ("NoSuchBucket",)
    in_use = ("BucketNotEmpty",)
    terminal_codes = (
        "PermanentRedirect",
        "InvalidBucketName",
        "InvalidLocationConstraint",
        "IllegalLocationConstraintException",
        "MalformedXML",
        "InvalidNamespaceHeader",
        "MissingNamespaceHeader",
    )
    fixed = ("name",)
    create_only = "namespace", "create_bucket_configuration", "object_ownership"
    # With the block in the spec, ACK keeps it if the object is handed back.
    late = "abac", "encryption", "ownership_controls", "public_access_block"
    safeguards = tuple(SAFEST)
    tags_field = "tagging.tagSet"

    @property
    def identity(self) -> Named:
        return Named(settles_within=self.cloud.options.aws_settle_seconds)

    def adoptee(self, obj: AckResource) -> str:
        name = adoption_field(obj, "name")
        if obj.id not in (None, name):
            raise bad_adoption(f"names {name[:80]!r}, but spec.name is {obj.id!r} and cannot be changed")
        return name

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return "name", found.id

    def optional_adoptee(self, obj: AckResource) -> None:
        """The name comes from the spec, but fields that cannot be read are still reported."""
        adoption_fields(obj)

    def key(self, spec: BucketSpec) -> dict[str, str]:
        return {"id": spec.name}

    def same_place(self, recorded: Site, site: Site) -> bool:
        # Only its name finds a bucket whose create had no answer.
        return super().same_place(recorded, site) and recorded.key in ({}, site.key)

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        """Only the list shows that a bucket is in this account; another's may well answer a HEAD."""
        if id and is_directory(id):
            listed = await directories.listed(aws)
        else:
            listed = await aws.all("ListBuckets", "Buckets", Prefix=id, MaxBuckets=1000) if id else []
        return await self._with_tags(aws, [data for data in listed if data["Name"] == id])

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        async def read(data: Data) -> Found | None:
            return next(iter(await self._with_tags(aws, [data])), None)

        async def fail(error: AwsError) -> None:
            raise error

        region, unlisted = aws.login.region, dict[str, Listed]()
        listed = await aws.all("ListBuckets", "Buckets", BucketRegion=region, MaxBuckets=1000)
        try:
            listed += await directories.listed(aws)
        except NotSent:
            pass  # Most regions have no directory buckets, and so no endpoint for them.
        except AwsError as error:
            unlisted["directory buckets"] = functools.partial(fail, error)
        here = (data for data in listed if data.get("BucketRegion", region) == region)
        return unlisted | {f"bucket {data['Name']}": functools.partial(read, data) for data in here}

    async def _with_tags(self, aws: Aws, listed: Sequence[Data]) -> list[Found]:
        found = []
        for data in listed:
            try:
                tags = await _tags_of(aws, data["Name"])
            except AwsError as error:
                if error.code in self.not_found:  # The list shows a deleted bucket for a while.
                    continue
                raise
            found.append(Found(data["Name"], tags, {"BucketRegion": aws.login.region, **data}))
        return found

    async def read_more(self, aws: Aws, found: Found) -> Data:
        if (region := found.data["BucketRegion"]) != aws.login.region:
            raise terminal("WrongRegion", f"bucket {found.id} is in {region}, not in {aws.login.region}")
        names = directories.CONFIGURATIONS if is_directory(found.id) else CONFIGURATIONS
        reads = {name: CONFIGURATIONS[name].read(aws, found.id) for name in names}
        reads["Policy"] = get(aws, "GetBucketPolicy", found.id, ["NoSuchBucketPolicy"])
        if not is_directory(found.id):
            reads["Acl"] = get(aws, "GetBucketAcl", found.id)
            reads["Lock"] = get(
                aws, "GetObjectLockConfiguration", found.id, ["ObjectLockConfigurationNotFoundError"]
            )
        # All run to their end, so that the same error is shown each time and no request is left behind.
        results = await asyncio.gather(*reads.values(), return_exceptions=True)
        if error := next((result for result in results if isinstance(result, BaseException)), None):
            raise error
        return dict(zip(reads, results, strict=True))

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> BucketSpec:
        data, lock = found.data, found.data.get("Lock", {}).get("ObjectLockConfiguration", {})
        return BucketSpec(
            name=found.id,
            policy=data["Policy"].get("Policy"),
            object_lock_enabled_for_bucket=lock.get("ObjectLockEnabled") == "Enabled" or None,
            object_lock_configuration=from_reply(lock, ObjectLock) if lock.get("Rule") else None,
            tagging=Tagging(tag_set=tags),
            **(acl_fields(data["Acl"]) if "Acl" in data else {}),
            **{name: each.parse(data[name]) for name, each in CONFIGURATIONS.items() if name in data},
        )

    def status_of(self, found: Found) -> BucketStatus:
        """With the location as CreateBucket gives it."""
        if is_directory(found.id):
            zone, region = found.id.split("--")[-2], found.data["BucketRegion"]
            return BucketStatus(location=f"https://{found.id}.s3express-{zone}.{region}.amazonaws.com/")
        in_first_region = found.data["BucketRegion"] == "us-east-1"
        return BucketStatus(
            location=f"/{found.id}" if in_first_region else f"http://{found.id}.s3.amazonaws.com/"
        )

    def arn(self, id: str, login: Login) -> str:
        return directories.arn(id, login) if is_directory(id) else f"arn:{login.partition}:s3:::{id}"

    def safest(self, field: str, spec: BucketSpec, have: BucketSpec) -> object:
        if field == "versioning" and _is_locked(have):
            return spec.versioning  # It stays on in any case.
        return SAFEST[field](getattr(spec, field), getattr(have, field))

    def check_fixed(self, spec: BucketSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        if (
            spec.object_lock_enabled_for_bucket is False
            and self.spec_of(found, ()).object_lock_enabled_for_bucket
        ):
            raise unchangeable("objectLockEnabledForBucket", True)

    async def make(self, aws: Aws, spec: BucketSpec, tags: Mapping[str, str], token: str) -> str:
        placement = spec.create_bucket_configuration
        if is_directory(spec.name):
            zone = given(placement, but=["location_constraint"]) if placement else {}
            await aws(
                "CreateBucket", Bucket=spec.name, CreateBucketConfiguration={**zone, "Tags": to_pairs(tags)}
            )
            return spec.name
        region = (placement and placement.location_constraint) or aws.login.region
        if {"EU": "eu-west-1"}.get(region, region) != aws.login.region:
            message = f"locationConstraint is {region}, but the object's region is {aws.login.region}"
            raise AwsError("CreateBucket", "IllegalLocationConstraintException", message, 0)
        create = functools.partial(
            aws,
            "CreateBucket",
            Bucket=spec.name,
            BucketNamespace=spec.namespace,
            ObjectOwnership=spec.object_ownership,
            ObjectLockEnabledForBucket=spec.object_lock_enabled_for_bucket,
        )
        place = {} if region == "us-east-1" else {"LocationConstraint": region}
        try:
            await create(CreateBucketConfiguration={**place, "Tags": to_pairs(tags)})
        except AwsError as error:
            if not (error.changed_nothing and error.code == "UnsupportedArgument"):
                raise
            # Some regions take no tags here. The runtime marks a bucket whose create was answered.
            await create(CreateBucketConfiguration=place or None)
        return spec.name

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if not (is_directory(found.id) or await _has_abac(aws, found)):
            whole = {key: value for key, value in {**found.tags, **put}.items() if key not in remove}
            await aws("PutBucketTagging", Bucket=found.id, Tagging={"TagSet": to_pairs(whole)})
            return
        bucket = {"AccountId": aws.login.account, "ResourceArn": self.arn(found.id, aws.login)}
        if remove:
            await aws("UntagResource", "s3control", TagKeys=remove, **bucket)
        if put:
            await aws("TagResource", "s3control", Tags=to_pairs(put), **bucket)

    def changes(self, spec: BucketSpec, found: Found) -> Iterator[AwsFix]:
        have, name = self.spec_of(found, ()), found.id
        locked = _is_locked(spec) or _is_locked(have)
        if locked and is_empty(spec.versioning):
            spec = replace(spec, versioning=_ENABLED)
        for step in ("policy", *directories.CONFIGURATIONS) if is_directory(name) else _order(spec):
            if step in CONFIGURATIONS:
                field = wire_name(BucketSpec, step)
                yield from CONFIGURATIONS[step].changes(field, name, getattr(spec, step), found.data[step])
            elif step == "acl" and (acl := acl_change(spec, found.data["Acl"])):
                send = request("PutBucketAcl", Bucket=name, **acl)
                yield AwsFix(acl_differences(found.data["Acl"], acl), send)
            elif step == "policy":
                yield from _policy_changes(name, spec.policy, have.policy)
        lock = spec.object_lock_configuration
        if locked and not (_is_locked(have) and same_configuration(lock, have.object_lock_configuration)):
            configuration = {"ObjectLockEnabled": "Enabled", "Rule": lock and lock.rule}
            shown = [] if _is_locked(have) else [difference("objectLockEnabledForBucket", False, True)]
            if not same_configuration(lock, have.object_lock_configuration):
                shown.append(difference("objectLockConfiguration", have.object_lock_configuration, lock))
            send = request("PutObjectLockConfiguration", Bucket=name, ObjectLockConfiguration=configuration)
            yield AwsFix(shown, send)

    async def remove(self, aws: Aws, found: Found) -> None:
        await aws("DeleteBucket", Bucket=found.id)


async def _tags_of(aws: Aws, name: str) -> dict[str, str]:
    if is_directory(name):
        return await directories.tags_of(aws, name)
    return from_pairs((await get(aws, "GetBucketTagging", name, ["NoSuchTagSet"])).get("TagSet", ()))


async def _has_abac(aws: Aws, found: Found) -> bool:
    abac = CONFIGURATIONS["abac"]
    shown = found.data["abac"] if "abac" in found.data else await abac.read(aws, found.id)
    return bool(abac.parse(shown) == _ENABLED)


def _order(spec: BucketSpec) -> list[str]:
    """S3 refuses some configurations until others are in place, or gone."""
    acl_first = ends_acls(spec.ownership_controls)
    ordered = [
        "public_access_block",
        *(("acl", "ownership_controls") if acl_first else ("ownership_controls", "acl")),
        "policy",
        *(("replication", "versioning") if is_empty(spec.replication) else ("versioning", "replication")),
    ]
    return [*ordered, *(name for name in CONFIGURATIONS if name not in ordered)]


def _is_locked(spec: BucketSpec) -> bool:
    return bool(spec.object_lock_enabled_for_bucket) or not is_empty(spec.object_lock_configuration)


def _policy_changes(bucket: str, want: str | None, have: str | None) -> Iterator[AwsFix]:
    if want and not same_policy(want, have):
        yield change("policy", have, want, request("PutBucketPolicy", Bucket=bucket, Policy=want))
    elif have and not want:
        yield change("policy", have, None, request("DeleteBucketPolicy", Bucket=bucket))
