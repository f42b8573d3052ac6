"""Policy."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, blocked
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.drivers.comparing import same_policy
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.annotations import bad_adoption
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource, ArnResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import from_pairs
from tenure.controllers.aws.services.iam.driver import IamDriver, as_text
from tenure.controllers.aws.services.iam.generated import PolicySpec, PolicyStatus

_MOST_VERSIONS = 5
_ARN = re.compile(r"arn:[a-z-]+:iam::(\d{12}|aws):policy/.+")


@resource(api_version_of("iam"))
class Policy(ArnResource):
    """A managed IAM policy. It is deleted only once nothing has it."""

    spec: PolicySpec | None = None
    status: PolicyStatus | None = None


class Policies(IamDriver[PolicySpec]):
    model = Policy
    stateful = False
    adoption_key, inherits_by_name = "arn", True
    creates = "CreatePolicy", "Policy"
    tag_calls = TagCalls("TagPolicy", "UntagPolicy", "PolicyArn")
    renames = {"name": "PolicyName"}
    fixed = "name", "path", "description"
    late = ("path",)

    def adoptee(self, obj: AckResource) -> str:
        if not _ARN.fullmatch(arn := super().adoptee(obj)):
            raise bad_adoption(f"has the arn {arn[:200]!r}, which is not that of a policy")
        return arn

    def key(self, spec: PolicySpec) -> dict[str, str]:
        return {"id": f"{spec.path or '/'}{spec.name}"}

    async def read(self, aws: Aws, name: str) -> Found | None:
        """`name` is an ARN, or a path and a name."""
        arn = (
            name
            if _ARN.fullmatch(name)
            else f"arn:{aws.login.partition}:iam::{aws.login.account}:policy{name}"
        )
        if (reply := await self.describe(aws, "GetPolicy", PolicyArn=arn)) is None:
            return None
        return Found(reply["Policy"]["Arn"], from_pairs(reply["Policy"].get("Tags", ())), reply["Policy"])

    async def names(self, aws: Aws) -> Sequence[str]:
        return [policy["Arn"] for policy in await aws.all("ListPolicies", "Policies", Scope="Local")]

    async def read_more(self, aws: Aws, found: Found) -> Data:
        reply = await aws("GetPolicyVersion", PolicyArn=found.id, VersionId=found.data["DefaultVersionId"])
        return {"PolicyDocument": as_text(reply["PolicyVersion"]["Document"])}

    def belongs_to_aws(self, found: Found) -> bool:
        return found.id.split(":")[4] == "aws"

    def changes(self, spec: PolicySpec, found: Found) -> Iterator[AwsFix]:
        add = request(
            "CreatePolicyVersion", PolicyArn=found.id, PolicyDocument=spec.policy_document, SetAsDefault=True
        )

        async def send(aws: Aws) -> None:
            # Room is made only when IAM asks for it, so that a malformed document costs no version.
            try:
                await add(aws)
            except AwsError as error:
                older = await _older_versions(aws, found.id) if error.code == "LimitExceeded" else []
                # The same code refuses a document that is too long.
                if len(older) < _MOST_VERSIONS - 1 or "PolicySize" in str(error):
                    raise
                await aws("DeletePolicyVersion", PolicyArn=found.id, VersionId=older[0])
                await add(aws)

        if not same_policy(spec.policy_document, found.data["PolicyDocument"]):
            yield change("policyDocument", found.data["PolicyDocument"], spec.policy_document, send)

    async def remove(self, aws: Aws, found: Found) -> None:
        if uses := found.data.get("AttachmentCount", 0) + found.data.get("PermissionsBoundaryUsageCount", 0):
            raise blocked(
                "DeletePolicy", f"roles, users or groups still have the policy ({uses})", "DeleteConflict"
            )
        if await self.was_deleted_by(aws, "DeletePolicy", PolicyArn=found.id):
            return
        # The counts may lag, and deleted versions cannot be put back.
        for key in ("PolicyRoles", "PolicyUsers", "PolicyGroups"):
            if await aws.all("ListEntitiesForPolicy", key, PolicyArn=found.id):
                raise blocked(
                    "DeletePolicy", "roles, users or groups still have the policy", "DeleteConflict"
                )
        for version in await _older_versions(aws, found.id):
            await aws("DeletePolicyVersion", PolicyArn=found.id, VersionId=version)
        await aws("DeletePolicy", PolicyArn=found.id)


async def _older_versions(aws: Aws, arn: str) -> list[str]:
    """All but the default one, the oldest first."""
    versions = await aws.all("ListPolicyVersions", "Versions", PolicyArn=arn)
    return sorted((v["VersionId"] for v in versions if not v["IsDefaultVersion"]), key=lambda id: int(id[1:]))
