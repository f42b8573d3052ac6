"""Role."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import Change, Edit, Send, all_or_none, change, request, with_room
from tenure.controllers.aws.drivers.comparing import same_policy
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckStatus, Link, NamedResource, Reference
from tenure.controllers.aws.models.shapes import Data, Shape, given
from tenure.controllers.aws.models.tags import Tag, from_pairs, to_pairs
from tenure.controllers.aws.services.iam.driver import IamDriver, as_text


class RoleSpec(Shape):
    assume_role_policy_document: str
    name: str
    description: str | None = None
    inline_policies: Mapping[str, str] | None = None
    """Documents by name. Any other is deleted."""
    max_session_duration: int | None = None
    path: str | None = None
    permissions_boundary: str | None = None
    permissions_boundary_ref: Annotated[Reference | None, Link(linked.POLICY, "permissions_boundary")] = None
    policies: tuple[str, ...] = ()
    """The ARNs of managed policies. Any other is detached."""
    policy_refs: Annotated[tuple[Reference, ...], Link(linked.POLICY, "policies")] = ()
    tags: tuple[Tag, ...] = ()


class RoleLastUsed(Shape):
    last_used_date: datetime | None = None
    region: str | None = None


class RoleStatus(AckStatus):
    create_date: datetime | None = None
    role_id: str | None = None
    role_last_used: RoleLastUsed | None = None


@resource(api_version_of("iam"))
class Role(NamedResource):
    """An IAM role, with the policies that it has."""

    id_field = "role_id"
    spec: RoleSpec | None = None
    status: RoleStatus | None = None


class Roles(IamDriver[RoleSpec]):
    model = Role
    adoption_key = "name"
    stateful = True
    fixed = "name", "path"
    late = "path", "max_session_duration"
    safeguards = ("permissions_boundary",)

    async def read(self, aws: Aws, name: str) -> Found | None:
        if (reply := await self.describe(aws, "GetRole", RoleName=name)) is None:
            return None
        role = reply["Role"]
        return Found(f"{role['RoleName']}:{role['RoleId']}", from_pairs(role.get("Tags", ())), role)

    async def names(self, aws: Aws) -> Sequence[str]:
        return [role["RoleName"] for role in await aws.all("ListRoles", "Roles")]

    async def read_more(self, aws: Aws, found: Found) -> Data:
        role = {"RoleName": found.data["RoleName"]}
        attached = await aws.all("ListAttachedRolePolicies", "AttachedPolicies", **role)
        inline = {
            name: as_text((await aws("GetRolePolicy", PolicyName=name, **role))["PolicyDocument"])
            for name in await aws.all("ListRolePolicies", "PolicyNames", **role)
        }
        return {"Policies": sorted(each["PolicyArn"] for each in attached), "InlinePolicies": inline or None}

    def belongs_to_aws(self, found: Found) -> bool:
        return str(found.data["Path"]).startswith("/aws-service-role/")

    def spec_fields(self, data: Data) -> Data:
        return {
            "name": data["RoleName"],
            "assume_role_policy_document": as_text(data["AssumeRolePolicyDocument"]),
            "permissions_boundary": data.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"),
        }

    def safest(self, field: str, spec: RoleSpec, have: RoleSpec) -> object:
        if have.permissions_boundary and not spec.permissions_boundary:
            return have.permissions_boundary
        return spec.permissions_boundary

    async def make(self, aws: Aws, spec: RoleSpec, tags: Mapping[str, str], token: str) -> str:
        fields = given(spec, but=["name", "policies", "inline_policies"])
        fields["permissions_boundary"] = spec.permissions_boundary or None
        role = (await aws("CreateRole", RoleName=spec.name, Tags=to_pairs(tags), **fields))["Role"]
        return f"{role['RoleName']}:{role['RoleId']}"

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if remove:
            await aws("UntagRole", RoleName=found.data["RoleName"], TagKeys=remove)
        if put:
            await aws("TagRole", RoleName=found.data["RoleName"], Tags=to_pairs(put))

    def changes(self, spec: RoleSpec, found: Found) -> Iterator[Change]:
        """A boundary comes before any grant and goes last, and policies come before others go."""
        have = self.spec_of(found, ())
        call = partial(request, RoleName=have.name)
        boundary = partial(change, "permissionsBoundary", have.permissions_boundary)
        if spec.permissions_boundary and spec.permissions_boundary != have.permissions_boundary:
            yield boundary(
                spec.permissions_boundary,
                call("PutRolePermissionsBoundary", PermissionsBoundary=spec.permissions_boundary),
            )
        if not same_policy(trust := spec.assume_role_policy_document, have.assume_role_policy_document):
            yield change(
                "assumeRolePolicyDocument",
                have.assume_role_policy_document,
                trust,
                call("UpdateAssumeRolePolicy", PolicyDocument=trust),
            )
        edit = Edit()
        edit.values(spec, have, "description", "max_session_duration")
        # UpdateRole resets what it is not given.
        edit.parameters = {
            "description": have.description,
            "max_session_duration": have.max_session_duration,
        } | edit.parameters
        yield from edit.as_request("UpdateRole", RoleName=have.name)
        yield from _policy_changes(spec, have)
        if have.permissions_boundary and not spec.permissions_boundary:
            yield boundary(None, call("DeleteRolePermissionsBoundary"))

    async def remove(self, aws: Aws, found: Found) -> None:
        role = {"RoleName": found.data["RoleName"]}
        await _check_profiles(aws, role)
        if await self.was_deleted_by(aws, "DeleteRole", **role):
            return
        more = await self.read_more(aws, found)
        name, inline = found.data["RoleName"], more["InlinePolicies"] or {}
        steps = [_detaching(name, arn) for arn in more["Policies"]]
        steps += [_deleting(name, policy, text) for policy, text in inline.items()]
        await all_or_none(aws, steps, request("DeleteRole", **role))


def _policy_changes(spec: RoleSpec, have: RoleSpec) -> Iterator[Change]:
    call = partial(request, RoleName=have.name)
    before, after = have.inline_policies or {}, spec.inline_policies or {}
    # What goes early to make room is taken out of these.
    unwanted = [arn for arn in have.policies if arn not in spec.policies]
    unwanted_inline = sorted(before.keys() - after.keys())

    async def attach(aws: Aws, arn: str) -> None:
        spare = [_detaching(have.name, old) for old in unwanted[-1:]]
        if await with_room(aws, call("AttachRolePolicy", PolicyArn=arn), "LimitExceeded", spare):
            unwanted.pop()

    async def put(aws: Aws, name: str) -> None:
        spare = [_deleting(have.name, old, before[old]) for old in unwanted_inline]
        send = call("PutRolePolicy", PolicyName=name, PolicyDocument=after[name])
        if await with_room(aws, send, "LimitExceeded", spare):
            unwanted_inline.clear()

    def growth(name: str) -> int:
        return _size(after[name]) - _size(before.get(name, ""))

    for arn in dict.fromkeys(arn for arn in spec.policies if arn not in have.policies):
        yield change("policies", None, arn, partial(attach, arn=arn))
    # The inline policies share one quota, so those that shrink go first.
    for name in sorted(after, key=lambda name: growth(name) > 0):
        if not same_policy(after[name], before.get(name)):
            yield change(f"inlinePolicies[{name}]", before.get(name), after[name], partial(put, name=name))
    for arn in unwanted:
        yield change("policies", arn, None, call("DetachRolePolicy", PolicyArn=arn))
    for name in unwanted_inline:
        yield change(f"inlinePolicies[{name}]", before[name], None, call("DeleteRolePolicy", PolicyName=name))


def _size(document: str) -> int:
    """IAM does not count white space."""
    return len("".join(document.split()))


def _detaching(role: str, arn: str) -> tuple[Send, Send]:
    """A step, and what undoes it."""
    call = partial(request, RoleName=role, PolicyArn=arn)
    return call("DetachRolePolicy"), call("AttachRolePolicy")


def _deleting(role: str, name: str, document: str) -> tuple[Send, Send]:
    """As `_detaching`, for an inline policy."""
    call = partial(request, RoleName=role, PolicyName=name)
    return call("DeleteRolePolicy"), call("PutRolePolicy", PolicyDocument=document)


async def _check_profiles(aws: Aws, role: Data) -> None:
    if profiles := await aws.all("ListInstanceProfilesForRole", "InstanceProfiles", **role):
        names = ", ".join(each["InstanceProfileName"] for each in profiles)
        raise blocked("DeleteRole", f"the role is in the instance profile {names}", "DeleteConflict")
