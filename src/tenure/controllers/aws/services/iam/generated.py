"""The specs and statuses of `iam`. Written by `make aws-models`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class RoleSpec(Shape):
    assume_role_policy_document: str
    name: str
    path: str | None = None
    description: str | None = None
    max_session_duration: int | None = None
    permissions_boundary: str | None = None
    tags: tuple[Tag, ...] = ()
    inline_policies: Mapping[str, str] | None = None
    """Documents by name. Any other is deleted."""
    policies: tuple[str, ...] = ()
    """The ARNs of managed policies. Any other is detached."""
    permissions_boundary_ref: Annotated[Reference | None, Link(linked.POLICY, "permissions_boundary")] = None
    policy_refs: Annotated[tuple[Reference, ...], Link(linked.POLICY, "policies")] = ()


class RoleLastUsed(Shape):
    last_used_date: datetime | None = None
    region: str | None = None


class RoleStatus(AckStatus):
    create_date: datetime | None = None
    role_id: str | None = None
    role_last_used: RoleLastUsed | None = None


class PolicySpec(Shape):
    name: str
    policy_document: str
    """JSON. A change adds a version, in place of the oldest if there are five."""
    path: str | None = None
    description: str | None = None
    tags: tuple[Tag, ...] = ()


class PolicyStatus(AckStatus):
    policy_id: str | None = None
    default_version_id: str | None = None
    attachment_count: int | None = None
    permissions_boundary_usage_count: int | None = None
    is_attachable: bool | None = None
    create_date: datetime | None = None
    update_date: datetime | None = None


class UserSpec(Shape):
    name: str
    path: str | None = None
    permissions_boundary: str | None = None
    tags: tuple[Tag, ...] = ()
    inline_policies: Mapping[str, str] | None = None
    policies: tuple[str, ...] = ()
    permissions_boundary_ref: Annotated[Reference | None, Link(linked.POLICY, "permissions_boundary")] = None
    policy_refs: Annotated[tuple[Reference, ...], Link(linked.POLICY, "policies")] = ()


class UserStatus(AckStatus):
    create_date: datetime | None = None
    password_last_used: datetime | None = None
    user_id: str | None = None


class GroupSpec(Shape):
    name: str
    path: str | None = None
    inline_policies: Mapping[str, str] | None = None
    policies: tuple[str, ...] = ()
    policy_refs: Annotated[tuple[Reference, ...], Link(linked.POLICY, "policies")] = ()


class GroupStatus(AckStatus):
    group_id: str | None = None
    create_date: datetime | None = None


class InstanceProfileSpec(Shape):
    name: str
    path: Annotated[str, IMMUTABLE] | None = None
    tags: tuple[Tag, ...] = ()
    role: str | None = None
    role_ref: Annotated[Reference | None, Link(linked.ROLE_NAME, "role")] = None


class InstanceProfileStatus(AckStatus):
    create_date: datetime | None = None
    instance_profile_id: str | None = None


class OpenIDConnectProviderSpec(Shape):
    url: Annotated[str, IMMUTABLE]
    tags: tuple[Tag, ...] = ()
    client_ids: tuple[str, ...] = ()
    thumbprints: tuple[str, ...] | None = None


class OpenIDConnectProviderStatus(AckStatus):
    pass


class ServiceLinkedRoleSpec(Shape):
    aws_service_name: Annotated[str, IMMUTABLE]
    description: str | None = None
    custom_suffix: Annotated[str, IMMUTABLE] | None = None


class AttachedPermissionsBoundary(Shape):
    permissions_boundary_type: str | None = None
    permissions_boundary_arn: str | None = None


class ServiceLinkedRoleStatus(AckStatus):
    path: str | None = None
    role_name: str | None = None
    role_id: str | None = None
    create_date: datetime | None = None
    assume_role_policy_document: str | None = None
    max_session_duration: int | None = None
    permissions_boundary: AttachedPermissionsBoundary | None = None
    tags: tuple[Tag, ...] = ()
    role_last_used: RoleLastUsed | None = None
