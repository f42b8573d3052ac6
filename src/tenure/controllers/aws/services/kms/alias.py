"""Alias."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import UntaggedDriver, tail
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.kms.generated import AliasSpec, AliasStatus


@resource(api_version_of("kms"))
class Alias(ArnResource):
    """A name for a key."""

    spec: AliasSpec | None = None
    status: AliasStatus | None = None


class Aliases(UntaggedDriver[AliasSpec]):
    model = Alias
    service, arn_key = "kms", "AliasArn"
    stateful = False
    lists, creates, deletes = ("ListAliases", "Aliases", "AliasName"), ("CreateAlias", ""), "DeleteAlias"
    named_by, renames = ("AliasName",), {"name": "AliasName"}
    updates = {"UpdateAlias": ("target_key_id",)}
    not_found, terminal_codes = ("NotFoundException",), ("InvalidAliasNameException", "ValidationException")
    fixed = ("name",)

    def name_in(self, id: str) -> str:
        return "alias/" + id.rpartition(":")[2].removeprefix("alias/")

    async def read(self, aws: Aws, name: str) -> Found | None:
        """ListAliases cannot filter by name, so this asks for the key that the name leads to."""
        key = await self.description(aws, "DescribeKey", "KeyMetadata", KeyId=name)
        arn = _arn(name, aws.login)
        return Found(arn, {}, {"AliasName": name, "AliasArn": arn, "Key": key["Arn"]}) if key else None

    async def names(self, aws: Aws) -> Sequence[str]:
        # Reading one of AWS's aliases would make its key.
        return [name for name in await super().names(aws) if not name.startswith("alias/aws/")]

    def belongs_to_aws(self, found: Found) -> bool:
        return ":alias/aws/" in found.id

    def spec_fields(self, data: Data) -> Data:
        return {"target_key_id": tail(data["Key"])}

    def same(self, field: str, want: Any, have: Any) -> bool:
        return self.name_in(want) == self.name_in(have) if field == "name" else tail(want) == have

    def create_fields(self, spec: AliasSpec) -> Data:
        return {"AliasName": self.name_in(spec.name), "TargetKeyId": spec.target_key_id}

    def new_id(self, made: Data | str, spec: AliasSpec, login: Login) -> str:
        return _arn(self.name_in(spec.name), login)


def _arn(name: str, login: Login) -> str:
    return f"arn:{login.partition}:kms:{login.region}:{login.account}:{name}"
