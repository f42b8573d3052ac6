"""OpenIDConnectProvider."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import still_used
from tenure.controllers.aws.drivers.changes import AwsFix, by_key
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.iam.driver import IamDriver, as_text
from tenure.controllers.aws.services.iam.generated import (
    OpenIDConnectProviderSpec,
    OpenIDConnectProviderStatus,
)


@resource(api_version_of("iam"))
class OpenIDConnectProvider(ArnResource):
    """An issuer of tokens that roles may trust. Deleting the object waits until none does."""

    spec: OpenIDConnectProviderSpec | None = None
    status: OpenIDConnectProviderStatus | None = None


class IdentityProviders(IamDriver[OpenIDConnectProviderSpec]):
    model = OpenIDConnectProvider
    stateful, adopts_by_id, ignores_case = False, True, False
    gets = "GetOpenIDConnectProvider", "OpenIDConnectProviderArn", ""
    lists = "ListOpenIDConnectProviders", "OpenIDConnectProviderList", "Arn"
    creates, deletes = (
        ("CreateOpenIDConnectProvider", "OpenIDConnectProviderArn"),
        "DeleteOpenIDConnectProvider",
    )
    tag_calls = TagCalls("TagOpenIDConnectProvider", "UntagOpenIDConnectProvider", "OpenIDConnectProviderArn")
    name_field, adoption_key = "url", "arn"
    arn_key, named_by = "OpenIDConnectProviderArn", ("OpenIDConnectProviderArn",)
    renames = {"client_ids": "ClientIDList", "thumbprints": "ThumbprintList"}
    updates = {"UpdateOpenIDConnectProviderThumbprint": ("thumbprints",)}
    fixed, late = ("url",), ("thumbprints",)

    async def read(self, aws: Aws, name: str) -> Found | None:
        prefix = f"arn:{aws.login.partition}:iam::{aws.login.account}:oidc-provider/"
        arn = name if name.startswith("arn:") else prefix + name.removeprefix("https://")
        reply = await self.describe(aws, self.gets[0], OpenIDConnectProviderArn=arn)
        return None if reply is None else await self.with_tags(aws, reply | {self.arn_key: arn})

    def spec_fields(self, data: Data) -> Data:
        return {"url": "https://" + data["Url"].removeprefix("https://")}

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "thumbprints" and want:
            return set(map(str.lower, want)) == set(map(str.lower, have))
        return super().same(field, want, have)

    def changes(self, spec: OpenIDConnectProviderSpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        yield from by_key(
            "clientIDs",
            {id: id for id in spec.client_ids},
            {id: id for id in found.data.get("ClientIDList", ())},
            put=lambda id: self.call(found, "AddClientIDToOpenIDConnectProvider", ClientID=id),
            drop=lambda id: self.call(found, "RemoveClientIDFromOpenIDConnectProvider", ClientID=id),
        )

    async def remove(self, aws: Aws, found: Found) -> None:
        if not allows_data_loss(found.owner):
            trusting = [
                role["RoleName"]
                for role in await aws.all("ListRoles", "Roles")
                if f'"{found.id}"' in as_text(role.get("AssumeRolePolicyDocument"))
            ]
            if trusting:
                raise still_used("the provider is still trusted by the role", trusting)
        await super().remove(aws, found)
