"""When an object is left alone: during a pause, or because upstream's controllers serve it."""

from __future__ import annotations

import dataclasses

from tenure import Context, Failure, Paused, Resource
from tenure.controllers.capi.cluster import CLUSTER_NAME, PAUSED, follow_cluster, is_paused, stop_if_annotated
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate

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
        await follow_cluster(claim, claim.metadata.labels.get(CLUSTER_NAME), ctx, missing=None)

    async def data(self, data: Metal3Data, ctx: Context) -> None:
        self._check(data)
        missing = Paused(f"its label {CLUSTER_NAME} names no Cluster that exists")
        await follow_cluster(data, data.metadata.labels.get(CLUSTER_NAME), ctx, missing=missing)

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
    except Failure:
        return None  # A template that cannot be read must not keep its claims.
