"""The specs and statuses of `eks`. Written by `make aws-models`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape


class PodIdentityAssociationSpec(Shape):
    namespace: str
    service_account: str
    cluster_name: str | None = None
    role_arn: str | None = None
    client_request_token: str | None = None
    tags: Mapping[str, str] | None = None
    disable_session_tags: bool | None = None
    target_role_arn: str | None = None
    policy: str | None = None
    cluster_ref: Annotated[Reference | None, Link(linked.CLUSTER, "cluster_name", required=True)] = None
    role_ref: Annotated[Reference | None, Link(linked.ROLE, "role_arn", required=True)] = None
    target_role_ref: Annotated[Reference | None, Link(linked.ROLE, "target_role_arn")] = None


class PodIdentityAssociationStatus(AckStatus):
    association_arn: str | None = None
    association_id: str | None = None
    created_at: datetime | None = None
    external_id: str | None = None
    modified_at: datetime | None = None
    owner_arn: str | None = None


class AccessScope(Shape):
    namespaces: tuple[str, ...] = ()
    type: str | None = None


class AccessPolicy(Shape):
    access_scope: AccessScope | None = None
    policy_arn: str | None = None


class AccessEntrySpec(Shape):
    principal_arn: str
    cluster_name: str | None = None
    kubernetes_groups: tuple[str, ...] | None = None
    tags: Mapping[str, str] | None = None
    username: str | None = None
    type: str | None = None
    access_policies: tuple[AccessPolicy, ...] = ()
    cluster_ref: Annotated[Reference | None, Link(linked.CLUSTER, "cluster_name", required=True)] = None


class AccessEntryStatus(AckStatus):
    created_at: datetime | None = None
    modified_at: datetime | None = None
