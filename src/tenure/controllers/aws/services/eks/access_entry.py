"""AccessEntry."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tenure import Column, Handle, Problem, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, Send, all_or_none, by_key
from tenure.controllers.aws.drivers.declared import Read
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.named import tail
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.models.shapes import given
from tenure.controllers.aws.services.eks.driver import CLUSTER_COLUMN, EksDriver
from tenure.controllers.aws.services.eks.generated import AccessEntrySpec, AccessEntryStatus, AccessPolicy


@resource(
    api_version_of("eks"),
    columns=[
        CLUSTER_COLUMN,
        Column("TYPE", ".spec.type"),
        Column("USERNAME", ".spec.username"),
        Column("PRINCIPALARN", ".spec.principalARN", wide=True),
        SYNCED_COLUMN,
    ],
)
class AccessEntry(ArnResource):
    """Lets an IAM principal into a cluster, with its groups and access policies."""

    spec: AccessEntrySpec | None = None
    status: AccessEntryStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and not all(each.policy_arn for each in self.spec.access_policies):
            yield Problem("spec.accessPolicies", "each needs a policyARN")


class AccessEntries(EksDriver[AccessEntrySpec]):
    model = AccessEntry
    stateful = False
    needs_key = True  # Its ARN lacks the principal's path.
    gets, lists = (
        ("DescribeAccessEntry", "principalArn", "accessEntry"),
        ("ListAccessEntries", "accessEntries", ""),
    )
    creates, deletes = ("CreateAccessEntry", "accessEntry"), "DeleteAccessEntry"
    name_field, adoption_key = "principal_arn", "principalARN"
    arn_key, named_by = "accessEntryArn", ("clusterName", "principalArn")
    further = {"accessPolicies": Read("ListAssociatedAccessPolicies", "associatedAccessPolicies", paged=True)}
    updates, resetting = {"UpdateAccessEntry": ("kubernetes_groups", "username")}, ("UpdateAccessEntry",)
    fixed = "cluster_name", "principal_arn", "type"

    def name_for(self, spec: AccessEntrySpec) -> str | None:
        return spec.cluster_name and f"{spec.cluster_name}/{spec.principal_arn}"

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        """If the spec was edited before a takeover from ACK, it no longer leads to the recorded entry."""
        found = await super().search(aws, at, id)
        parts = re.search(r":access-entry/([^/]+)/.*/([^/]+)/[^/]+$", id or "")
        if not parts or any(each.id == id for each in found):
            return found
        cluster, name = parts.groups()
        for principal in await aws.all_unless(self.not_found, *self.lists[:2], clusterName=cluster):
            entry = await self.read(aws, f"{cluster}/{principal}") if tail(principal) == name else None
            if entry and entry.id == id:
                return [entry]
        return found

    def name_of(self, found: Found, spec: AccessEntrySpec) -> str:
        return f"{spec.cluster_name}-{tail(spec.principal_arn)}"

    def belongs_to_aws(self, found: Found) -> bool:
        return ":role/aws-service-role/" in found.data["principalArn"]

    def imported(self, spec: AccessEntrySpec) -> AccessEntrySpec:
        # EKS chooses these for the entry of a node, and refuses them in a request.
        is_node = spec.type not in (None, "STANDARD")
        return replace(spec, username=None, kubernetes_groups=None) if is_node else spec

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "kubernetes_groups" and want is not None:
            return set(want) == set(have or ())
        return super().same(field, want, have)

    def changes(self, spec: AccessEntrySpec, found: Found) -> Iterator[AwsFix]:
        """Groups and policies that the spec leaves out are taken away."""
        actual = self.spec_of(found, ())
        if actual.type in (None, "STANDARD"):
            spec = replace(spec, kubernetes_groups=spec.kubernetes_groups or ())
        yield from super().changes(spec, found)
        want, have = ({each.policy_arn or "": each for each in s.access_policies} for s in (spec, actual))

        def add(policy: AccessPolicy) -> Send:
            return self.call(found, "AssociateAccessPolicy", **given(policy))

        def drop(policy: AccessPolicy) -> Send:
            return self.call(found, "DisassociateAccessPolicy", policyArn=policy.policy_arn)

        def put(policy: AccessPolicy) -> Send:
            """The scope of an association cannot be edited."""
            old = have.get(policy.policy_arn or "")
            return partial(all_or_none, steps=[(drop(old), add(old))] if old else [], last=add(policy))

        yield from by_key("accessPolicies", want, have, put=put, drop=drop)
