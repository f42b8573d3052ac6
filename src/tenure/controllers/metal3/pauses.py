"""When an object is left alone: during a pause, or because upstream's controllers serve it."""

from __future__ import annotations

import dataclasses

from tenure import Context, Failure, NotInstalled, Paused, Resource
from tenure.controllers.capi.cluster import (
    CLUSTER_NAME,
    PAUSED,
    Cluster,
    find_cluster,
    is_paused,
    stop_if_annotated,
    stop_if_paused,
)
from tenure.controllers.metal3.models import Metal3Data, Metal3DataClaim, Metal3DataTemplate

OPT_IN = "tenure.dev/metal3"


@dataclasses.dataclass(frozen=True)
class Pauses:
    """When upstream runs too, the pause annotation keeps it away from the objects that Tenure serves."""

    beside_upstream: bool

    @property
    def fence(self) -> dict[str, str]:
        """The annotations that a Metal3Data needs from its creation."""
        return {OPT_IN: "", PAUSED: ""} if self.beside_upstream else {}

    def serves(self, obj: Resource) -> bool:
        return not self.beside_upstream or OPT_IN in obj.metadata.annotations

    async def template(self, template: Metal3DataTemplate, ctx: Context) -> None:
        self._check(template)

    async def claim(self, claim: Metal3DataClaim, ctx: Context) -> None:
        stop_if_annotated(claim)
        if template := await _template_of(claim, ctx):
            self._check(template)
        elif self.beside_upstream:
            data = await ctx.children(Metal3Data)
            if not (claim.deleting and all(map(self.serves, data))):
                raise Paused(f"it names no template with annotation {OPT_IN}")
        await _unpaused_cluster(claim, ctx)

    async def data(self, data: Metal3Data, ctx: Context) -> None:
        self._check(data)
        if await _unpaused_cluster(data, ctx) is None and not data.deleting:
            raise Paused(f"its label {CLUSTER_NAME} names no Cluster that exists")

    def _check(self, obj: Resource) -> None:
        if not self.beside_upstream:
            stop_if_annotated(obj)
        elif not self.serves(obj):
            raise Paused(f"{obj.ref} has no annotation {OPT_IN}, so it is left to upstream")
        elif not is_paused(obj):
            raise Paused(f"{obj.ref} needs annotation {PAUSED} too, or upstream would serve it as well")


async def _template_of(claim: Metal3DataClaim, ctx: Context) -> Metal3DataTemplate | None:
    try:
        return (
            await ctx.get(Metal3DataTemplate, claim.template.name, status=False) if claim.template else None
        )
    except (Failure, NotInstalled):
        return None  # A template that cannot be read must not keep its claims.


async def _unpaused_cluster(obj: Resource, ctx: Context) -> Cluster | None:
    name = obj.metadata.labels.get(CLUSTER_NAME)
    if cluster := await find_cluster(ctx, name) if name else None:
        stop_if_paused(cluster)
    return cluster
