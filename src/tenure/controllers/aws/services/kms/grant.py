"""Grant."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tenure import Failure, Handle, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.kind import Found, Listed, Site
from tenure.controllers.aws.drivers.named import UntaggedDriver, tail
from tenure.controllers.aws.models.annotations import adoption_field
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import MARKER
from tenure.controllers.aws.services.kms.generated import GrantSpec, GrantStatus


@resource(api_version_of("kms"))
class Grant(AckResource):
    """Lets a principal use a key."""

    id_field = "grant_id"
    spec: GrantSpec | None = None
    status: GrantStatus | None = None


class Grants(UntaggedDriver[GrantSpec]):
    """It goes by `key#name#grantee`, or by `key#ID`.

    KMS makes one grant for any number of equal requests, but only if they have a name. So a grant without one
    is named after its marker.
    """

    model = Grant
    service, adoption_key = "kms", "grantID"
    stateful, needs_key, adopts_by_id, upserts = False, True, True, True
    creates, deletes = ("CreateGrant", "GrantId"), "RevokeGrant"
    id_keys, named_by = ("GrantId",), ("KeyId", "GrantId")
    not_found, terminal_codes = ("NotFoundException",), ("ValidationException",)
    fixed = "key_id", "name", "grantee_principal", "retiring_principal", "operations", "constraints"

    def name_for(self, spec: GrantSpec) -> str | None:
        return spec.key_id and f"{spec.key_id}#{spec.name or ''}#{spec.grantee_principal}"

    def name_in(self, id: str) -> str:
        return id

    def adoptee(self, obj: AckResource) -> str:
        return f"{adoption_field(obj, 'keyID')}#{super().adoptee(obj)}"

    def more_adoption_fields(self, found: Found) -> dict[str, str]:
        return {"keyID": tail(found.data["KeyId"])}

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        name = at.site.key.get("id", "")
        name = f"{name.partition('#')[0]}#{at.id}" if at.id else name.replace("##", f"#{at.marker}#")
        found = await self.read(aws, name) if at.site.key else None
        return [found] if found else []

    async def read(self, aws: Aws, name: str) -> Found | None:
        key, *rest = name.split("#")
        wanted = dict(
            zip(("GrantId",) if len(rest) == 1 else ("Name", "GranteePrincipal"), rest, strict=False)
        )
        if not (wanted and all(wanted.values())):
            return None
        listed = await aws.all_unless(
            self.not_found, "ListGrants", "Grants", KeyId=key, GrantId=wanted.get("GrantId")
        )
        return next((Found(e["GrantId"], {}, e) for e in listed if wanted.items() <= e.items()), None)

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        """Without those that AWS's services made for themselves, or whose key we may not read."""
        none = *self.not_found, "AccessDeniedException", "KMSInvalidStateException"
        return {
            each["GrantId"]: Found(each["GrantId"], {}, each)
            for key in await aws.all("ListKeys", "Keys")
            for each in await aws.all_unless(none, "ListGrants", "Grants", KeyId=key["KeyId"])
            if _is_an_arn(each["GranteePrincipal"])
        }

    def failure(self, found: Found) -> Failure | None:
        if re.fullmatch("A[A-Z0-9]{15,}", principal := found.data["GranteePrincipal"]):
            return Failure(
                "ResourceFailed", f"the grantee {principal} has been deleted, or is too new for KMS"
            )
        return None

    def spec_fields(self, data: Data) -> Data:
        return {"key_id": tail(data["KeyId"])}

    def status_with(self, id: str) -> GrantStatus:
        return GrantStatus(grant_id=id)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field.endswith("principal") and have and not _is_an_arn(have):
            return True  # KMS shows the unique ID of a principal that it cannot look up.
        return tail(want) == have if field == "key_id" else super().same(field, want, have)

    async def make(self, aws: Aws, spec: GrantSpec, tags: Mapping[str, str], token: str) -> str:
        return await super().make(aws, replace(spec, name=spec.name or tags[MARKER]), tags, token)


def _is_an_arn(principal: str) -> bool:
    return principal.startswith("arn:")
