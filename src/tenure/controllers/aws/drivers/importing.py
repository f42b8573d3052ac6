"""What `tenure import` gets for a resource of any kind: an object that adopts it, and changes nothing."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from tenure import Existing, Failure, Handle, Index, Meta, TenureError, Throttled, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.kind import AwsKind, Found, Listed, Site
from tenure.controllers.aws.drivers.references import Links
from tenure.controllers.aws.drivers.states import among
from tenure.controllers.aws.models.annotations import (
    ADOPTION_FIELDS,
    ADOPTION_POLICY,
    DELETION_POLICY,
    READ_ONLY,
    REGION,
    is_true,
)
from tenure.controllers.aws.models.objects import ResourceMetadata
from tenure.controllers.aws.models.tags import marker_in, user_tags


async def importable(
    kind: AwsKind[Any], links: Links, aws: Aws, at: Handle[Site], wanted: Callable[[Mapping[str, str]], bool]
) -> list[Callable[[], Awaitable[Existing | None]]]:
    """For each resource in the region, a function that reads the rest of it."""
    claimed = await _claimed(kind, links, aws, at)

    async def read(name: str, listed: Listed) -> Existing | None:
        try:
            found = listed if isinstance(listed, Found) else await listed()
            if not (found and wanted(found.tags)) or kind.belongs_to_aws(found):
                return None
            if among(kind.state(found.data), kind.states.dead):
                return None
            found.data.update(await kind.read_more(aws, found))
        except Throttled:
            raise
        except TenureError as error:
            raise TenureError(name) from error
        return _existing(kind, links, aws, found, claimed)

    return [functools.partial(read, *each) for each in (await kind.everything(aws)).items()]


def _existing(kind: AwsKind[Any], links: Links, aws: Aws, found: Found, claimed: set[str]) -> Existing:
    options, login, (key, adoptee) = aws.cloud.options, aws.login, kind.adoption_field(found)
    fields = json.dumps({key: adoptee} | kind.more_adoption_fields(found))
    adopter = kind.model(metadata=Meta(name="", annotations={ADOPTION_FIELDS: fields}))
    held = bool({found.id, kind.adoptee(adopter)} & claimed)
    # The description of such a resource may be incomplete, and what a spec leaves out is removed.
    if not held and (doing := kind.busy(found)):
        raise TenureError(f"{found.id} {doing}; import it once AWS has finished")
    if not held and among(kind.state(found.data), kind.states.failed):
        raise TenureError(kind.in_state(found))
    annotations = {
        # With `adopt`, the controller would replace the spec and its references.
        ADOPTION_POLICY: "adopt-or-create",
        ADOPTION_FIELDS: fields,
        # In ACK's spelling, so that it also holds if one of ACK's controllers serves the object.
        DELETION_POLICY: "retain",
    } | ({} if kind.is_global else {REGION: login.region})
    spec = kind.imported(
        kind.spec_of(found, user_tags(found.tags, options.tag_templates, options.ignore_tags))
    )
    name = kind.name_of(found, spec)
    obj = kind.model(metadata=Meta(name=name, annotations=annotations), spec=spec)
    arn = found.data.get(kind.arn_key) or kind.arn(found.id, login)
    metadata = ResourceMetadata(owner_account_id=login.account, region=login.region, arn=arn)
    status = replace(kind.status_of(found), ack_resource_metadata=metadata)
    return Existing(
        found.id,
        obj,
        marker=marker_in(found.tags),
        tags=found.tags,
        held=held,
        aliases=links.values_for(replace(obj, status=status)),
        with_references=lambda name_of: replace(obj, spec=links.with_references(spec, name_of)),
    )


async def _claimed(kind: AwsKind[Any], links: Links, aws: Aws, at: Handle[Site]) -> set[str]:
    """What objects without a ledger stand for: those that ACK serves, and those that have yet to adopt."""
    ids, login = set(), aws.login
    for obj in await at.list(Index(kind.model, lambda _: [True]), True):
        metadata = obj.status.ack_resource_metadata if obj.status else None
        region = metadata.region if metadata else obj.metadata.annotations.get(REGION, login.region)
        if is_true(obj, READ_ONLY) or not (kind.is_global or region == login.region):
            continue
        if metadata is None:
            with contextlib.suppress(Failure):
                ids.add(kind.adoptee(obj))
        elif obj.id and metadata.owner_account_id == login.account:
            ids.add(obj.id)
        elif kind.needs_key and obj.spec and metadata.owner_account_id == login.account:
            name = kind.key(await links.as_last_known(obj, at)).get("id")
            ids |= {each.id for each in await kind.search(aws, at, name)}
    return ids
