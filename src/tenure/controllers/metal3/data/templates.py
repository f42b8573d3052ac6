"""The template controller: it lists the indexes in use, and keeps a template while anything uses it."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure import Context, Controller, Index, Wait, controller
from tenure.controllers.metal3.data.indexes import HELD, listed
from tenure.controllers.metal3.data.pauses import Pauses
from tenure.controllers.metal3.models.kinds import (
    GROUP,
    Metal3Data,
    Metal3DataClaim,
    Metal3DataTemplate,
    TemplateStatus,
)

TEMPLATE_FINALIZER = f"metal3datatemplate.{GROUP}"

_CLAIMS = Index(Metal3DataClaim, lambda claim: [claim.template] if claim.template else [])


def template_controller(pauses: Pauses) -> Controller[Metal3DataTemplate]:
    # Filtered claims may share an unlabelled template, which must be protected all the same.
    declare = controller(
        Metal3DataTemplate,
        finalizer=TEMPLATE_FINALIZER,
        reads=[Metal3DataClaim, Metal3Data],
        pause=pauses.template,
        gate=_wait_for_users,
        filtered=False,
        coalesce=0.5,
    )
    return declare(_list_indexes)


async def _list_indexes(template: Metal3DataTemplate, ctx: Context) -> TemplateStatus:
    indexes = listed(await ctx.list(HELD, template.ref))
    if template.status.last_updated and indexes == template.status.indexes:
        return template.status
    return TemplateStatus(indexes=indexes, last_updated=datetime.now(UTC).replace(microsecond=0))


async def _wait_for_users(template: Metal3DataTemplate, ctx: Context) -> None:
    # Claims come first, because one that remains could still create a Metal3Data.
    try:
        await ctx.none_left(_CLAIMS, template.ref)
        await ctx.none_left(HELD, template.ref)
    except Wait:
        ctx.publish(await _list_indexes(template, ctx))
        raise
