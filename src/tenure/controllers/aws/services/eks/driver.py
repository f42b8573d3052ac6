"""What the EKS kinds share. Each resource is in a cluster, so its name starts with `cluster/`."""

from __future__ import annotations

from collections.abc import Sequence

from tenure import Column
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found, P
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.annotations import adoption_field
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data

CLUSTER_COLUMN = Column("CLUSTER", ".spec.clusterName")


class EksDriver(NamedDriver[P]):
    service = "eks"
    tag_calls = TagCalls("TagResource", "UntagResource", "resourceArn")
    not_found = ("ResourceNotFoundException",)
    terminal_codes = ("InvalidParameterException",)

    def locate(self, name: str, login: Login) -> Data:
        cluster, _, rest = name.partition("/")
        return {"clusterName": cluster, self.gets[1]: rest}

    async def names(self, aws: Aws) -> Sequence[str]:
        operation, key, name = self.lists
        # A cluster that uses only the aws-auth ConfigMap refuses to list access entries.
        none = *self.not_found, "InvalidRequestException"
        return [
            f"{cluster}/{each[name] if name else each}"
            for cluster in await aws.all("ListClusters", "clusters")
            for each in await aws.all_unless(none, operation, key, clusterName=cluster)
        ]

    def adoptee(self, obj: AckResource) -> str:
        return f"{adoption_field(obj, 'clusterName')}/{super().adoptee(obj)}"

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return self.adoption_key, found.data[self.gets[1]]

    def more_adoption_fields(self, found: Found) -> dict[str, str]:
        return {"clusterName": found.data["clusterName"]}
