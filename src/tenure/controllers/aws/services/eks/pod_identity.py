"""PodIdentityAssociation."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.services.eks.driver import CLUSTER_COLUMN, EksDriver
from tenure.controllers.aws.services.eks.generated import (
    PodIdentityAssociationSpec,
    PodIdentityAssociationStatus,
)


@resource(
    api_version_of("eks"),
    columns=[
        CLUSTER_COLUMN,
        Column("NAMESPACE", ".spec.namespace"),
        Column("SERVICEACCOUNT", ".spec.serviceAccount"),
        Column("ROLEARN", ".spec.roleARN", wide=True),
        Column("ASSOCIATIONID", ".status.associationID", wide=True),
        SYNCED_COLUMN,
    ],
)
class PodIdentityAssociation(ArnResource):
    """Gives the pods of a service account an IAM role."""

    spec: PodIdentityAssociationSpec | None = None
    status: PodIdentityAssociationStatus | None = None


class PodIdentities(EksDriver[PodIdentityAssociationSpec]):
    """Its name is `cluster/namespace/account`, or `cluster/ID`."""

    model = PodIdentityAssociation
    stateful = False
    gets = "DescribePodIdentityAssociation", "associationId", "association"
    lists = "ListPodIdentityAssociations", "associations", "associationId"
    creates, deletes = ("CreatePodIdentityAssociation", "association"), "DeletePodIdentityAssociation"
    adoption_key, arn_key, named_by = "associationID", "associationArn", ("clusterName", "associationId")
    updates = {
        "UpdatePodIdentityAssociation": ("role_arn", "target_role_arn", "disable_session_tags", "policy")
    }
    resetting = ("UpdatePodIdentityAssociation",)
    fixed, policies = ("cluster_name", "namespace", "service_account"), ("policy",)

    def name_for(self, spec: PodIdentityAssociationSpec) -> str | None:
        return spec.cluster_name and f"{spec.cluster_name}/{spec.namespace}/{spec.service_account}"

    def name_in(self, id: str) -> str:
        return id.partition("/")[2] if id.startswith("arn:") else id

    def name_of(self, found: Found, spec: PodIdentityAssociationSpec) -> str:
        return f"{spec.namespace}-{spec.service_account}"

    async def read(self, aws: Aws, name: str) -> Found | None:
        if name.count("/") != 2:
            return await super().read(aws, name)
        wanted = dict(zip(("clusterName", "namespace", "serviceAccount"), name.split("/"), strict=True))
        for each in await aws.all_unless(self.not_found, *self.lists[:2], **wanted):
            if wanted.items() <= each.items():
                return await super().read(aws, f"{each['clusterName']}/{each['associationId']}")
        return None

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data.get("ownerArn"))  # An add-on's.

    def changes(self, spec: PodIdentityAssociationSpec, found: Found) -> Iterator[AwsFix]:
        """A target role that the spec leaves out is removed."""
        return super().changes(replace(spec, target_role_arn=spec.target_role_arn or ""), found)
