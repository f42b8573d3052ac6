"""The specs and statuses of `kms`. Written by `make aws-models`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape


class KeyTag(Shape):
    tag_key: str | None = None
    tag_value: str | None = None


class KeySpec(Shape):
    policy: str | None = None
    description: Annotated[str, IMMUTABLE] | None = None
    key_usage: Annotated[str, IMMUTABLE] | None = None
    key_spec: Annotated[str, IMMUTABLE] | None = None
    origin: Annotated[str, IMMUTABLE] | None = None
    custom_key_store_id: Annotated[str, IMMUTABLE] | None = None
    bypass_policy_lockout_safety_check: bool | None = None
    multi_region: Annotated[bool, IMMUTABLE] | None = None
    enable_key_rotation: bool | None = None
    tags: tuple[KeyTag, ...] = ()


class MultiRegionKey(Shape):
    arn: str | None = None
    region: str | None = None


class MultiRegionConfiguration(Shape):
    multi_region_key_type: str | None = None
    primary_key: MultiRegionKey | None = None
    replica_keys: tuple[MultiRegionKey, ...] = ()


class KeyStatus(AckStatus):
    aws_account_id: str | None = None
    key_id: str | None = None
    creation_date: datetime | None = None
    enabled: bool | None = None
    key_state: str | None = None
    deletion_date: datetime | None = None
    valid_to: datetime | None = None
    cloud_hsm_cluster_id: str | None = None
    expiration_model: str | None = None
    key_manager: str | None = None
    encryption_algorithms: tuple[str, ...] = ()
    signing_algorithms: tuple[str, ...] = ()
    multi_region_configuration: MultiRegionConfiguration | None = None
    pending_deletion_window_in_days: int | None = None
    mac_algorithms: tuple[str, ...] = ()


class AliasSpec(Shape):
    name: str
    target_key_id: str | None = None
    target_key_ref: Annotated[Reference | None, Link(linked.KEY_ID, "target_key_id", required=True)] = None


class AliasStatus(AckStatus):
    pass


class GrantConstraints(Shape):
    encryption_context_subset: Mapping[str, str] | None = None
    encryption_context_equals: Mapping[str, str] | None = None


class GrantSpec(Shape):
    grantee_principal: str
    operations: tuple[str, ...]
    key_id: str | None = None
    retiring_principal: str | None = None
    constraints: GrantConstraints | None = None
    grant_tokens: tuple[str, ...] = ()
    name: str | None = None
    key_ref: Annotated[Reference | None, Link(linked.KEY_ID, "key_id", required=True)] = None


class GrantStatus(AckStatus):
    grant_token: str | None = None
    grant_id: str | None = None
