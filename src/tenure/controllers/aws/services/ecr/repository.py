"""Repository."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from tenure import Column, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError, not_empty
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.comparing import covers, is_alias, same_key
from tenure.controllers.aws.drivers.declared import Read, TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ecr.generated import RepositorySpec, RepositoryStatus

FORCE = "ecr.services.k8s.aws/force-delete"


@resource(
    api_version_of("ecr"),
    columns=[
        Column("REGISTRY-ID", ".spec.registryID"),
        Column("IMAGE-TAG-MUTABILITY", ".spec.imageTagMutability"),
        SYNCED_COLUMN,
    ],
)
class Repository(ArnResource):
    """A repository of images. Deleting the object waits until it is empty."""

    spec: RepositorySpec | None = None
    status: RepositoryStatus | None = None


class Repositories(NamedDriver[RepositorySpec]):
    model = Repository
    service, arn_key = "ecr", "repositoryArn"
    stateful, can_be_copied = True, False
    gets = "DescribeRepositories", "repositoryNames", "repositories"
    lists = "DescribeRepositories", "repositories", "repositoryName"
    creates, deletes = ("CreateRepository", "repository"), "DeleteRepository"
    tag_calls = TagCalls("TagResource", "UntagResource", "resourceArn", "ListTagsForResource")
    named_by, indexed_as = ("repositoryName",), "ecr:repository"
    renames = {"name": "repositoryName", "policy": "policyText", "lifecycle_policy": "lifecyclePolicyText"}
    further = {
        "policyText": Read("GetRepositoryPolicy", "policyText", ("RepositoryPolicyNotFoundException",)),
        "lifecyclePolicyText": Read(
            "GetLifecyclePolicy", "lifecyclePolicyText", ("LifecyclePolicyNotFoundException",)
        ),
    }
    updates = {
        "PutImageScanningConfiguration": ("image_scanning_configuration",),
        "SetRepositoryPolicy": ("policy",),
        "PutLifecyclePolicy": ("lifecycle_policy",),
    }
    clears = {"policy": "DeleteRepositoryPolicy", "lifecycle_policy": "DeleteLifecyclePolicy"}
    not_found, terminal_codes = ("RepositoryNotFoundException",), ("InvalidParameterException",)
    fixed = "name", "registry_id", "encryption_configuration"
    policies, documents = ("policy",), ("lifecycle_policy",)
    safeguards = "lifecycle_policy", "image_tag_mutability"

    def name_in(self, id: str) -> str:
        return id.partition("/")[2] if id.startswith("arn:") else id

    def locate(self, name: str, login: Login) -> Data:
        return {"repositoryNames": [name]}

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "encryption_configuration" and have and want.kms_key:
            same = is_alias(want.kms_key) or same_key(want.kms_key, have.kms_key)
            return same and covers(want.encryption_type, have.encryption_type)
        return super().same(field, want, have)

    def safest(self, field: str, spec: RepositorySpec, have: RepositorySpec) -> object:
        """Any other lifecycle policy may expire images that the present one keeps."""
        want, actual = getattr(spec, field), getattr(have, field)
        if not want or self.same(field, want, actual):
            return want
        return (
            actual
            if field == "lifecycle_policy" or (actual.startswith("IMMUTABLE") and want != "IMMUTABLE")
            else want
        )

    async def make(self, aws: Aws, spec: RepositorySpec, tags: Mapping[str, str], token: str) -> str:
        if spec.registry_id not in (None, aws.login.account):
            why = f"spec.registryID is not {aws.login.account}; another account needs a role of its own"
            raise AwsError(self.creates[0], "InvalidParameter", why, 0)
        return await super().make(aws, spec, tags, token)

    def changes(self, spec: RepositorySpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        have, edit = self.spec_of(found, ()), Edit()
        mutability = spec.image_tag_mutability or have.image_tag_mutability or ""
        filters = spec.image_tag_mutability_exclusion_filters or have.image_tag_mutability_exclusion_filters
        edit.values(spec, have, "image_tag_mutability")
        edit.values(
            spec if "EXCLUSION" in mutability else None, have, "image_tag_mutability_exclusion_filters"
        )
        if edit.differences:
            both: Data = {"imageTagMutability": mutability}
            both |= {"imageTagMutabilityExclusionFilters": filters} if "EXCLUSION" in mutability else {}
            yield AwsFix(edit.differences, self.call(found, "PutImageTagMutability", **both))

    async def remove(self, aws: Aws, found: Found) -> None:
        # Under ACK, `deletion-policy: delete` never cost an image, so here it is no consent.
        force = bool(
            found.owner and found.owner.metadata.annotations.get(FORCE, "").lower() in ("true", "t", "1")
        )
        if (
            await aws.unless(["RepositoryNotEmptyException"], self.deletes, force=force, **self.naming(found))
            is None
        ):
            raise not_empty("the repository still has images", f"{FORCE}=true")
