"""The Metal3DataClaim controller: it gives each claim an index, and a Metal3Data that holds it."""

from __future__ import annotations

import functools

from tenure import (
    Context,
    Controller,
    Failure,
    Index,
    Meta,
    Outcome,
    Owned,
    OwnerReference,
    Taken,
    Wait,
    controller,
    replace,
)
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.metal3.data import indexes
from tenure.controllers.metal3.data.pauses import Pauses
from tenure.controllers.metal3.models.foreign import Metal3Machine, owner_of
from tenure.controllers.metal3.models.kinds import (
    GROUP,
    ClaimStatus,
    DataSpec,
    Metal3Data,
    Metal3DataClaim,
    Metal3DataTemplate,
    Reference,
    as_error_message,
)

CLAIM_FINALIZER = f"metal3dataclaim.{GROUP}"

_BY_CLAIM = Index(Metal3Data, lambda data: [(data.namespace, data.spec.claim.name)])


def claim_controller(pauses: Pauses) -> Controller[Metal3DataClaim]:
    data = Owned(
        Metal3Data,
        finalizer=CLAIM_FINALIZER,
        parent=lambda data: data.spec.claim.name or None,
        accepts=lambda claim, data: data.template == claim.template and is_for(claim.metadata, data),
        immutable=True,
        prune=False,
        outlives=True,
    )
    declare = controller(
        Metal3DataClaim,
        finalizer=CLAIM_FINALIZER,
        hold=True,
        reads=[Metal3DataTemplate, Cluster],
        optional=[Metal3DataTemplate, Cluster],
        owns=[data],
        allocates=True,
        pause=pauses.claim,
        report=_report,
    )
    return declare(functools.partial(_bind, pauses))


def is_for(claim: Meta, data: Metal3Data) -> bool:
    """Whether a Metal3Data belongs to this claim, and not to an earlier claim of the same name."""
    deleted = data.metadata.deletion_timestamp
    if deleted is None:
        return True  # It may have come from a backup, with the old UID.
    if owner := owner_of(data, Metal3DataClaim):
        return owner.uid == claim.uid
    # The garbage collector takes away the reference to a claim that has gone while the machine lives.
    claimed, made = claim.creation_timestamp, data.metadata.creation_timestamp
    return not (claimed and made and claimed > made and claimed >= deleted)


async def _bind(pauses: Pauses, claim: Metal3DataClaim, ctx: Context) -> ClaimStatus:
    held = await ctx.children(Metal3Data)
    machine = owner_of(claim, Metal3Machine)
    if not held and machine is None:
        raise Failure("NoMachine", "the claim has no owner reference to a Metal3Machine", permanent=True)
    bound = claim.status.rendered_data or Reference()
    # There are several only if someone else made them. The one that the machine may be using stays first.
    held.sort(key=lambda data: (data.name != bound.name, data.deleting, not data.status.ready, data.index))
    held = held or [await _new_data(claim, ctx)]
    for data in held:
        metadata = Meta(
            name=data.name,
            labels=claim.metadata.labels,
            annotations=pauses.fence,
            owner_references=_missing_owner(data, machine),
        )
        await ctx.owns(Metal3Data(metadata=metadata, spec=data.spec))
    return ClaimStatus(rendered_data=Reference(name=held[0].name, namespace=claim.namespace))


def _missing_owner(data: Metal3Data, machine: OwnerReference | None) -> tuple[OwnerReference, ...]:
    if machine is None or any(owner.uid == machine.uid for owner in data.metadata.owner_references):
        return ()
    return (replace(machine, controller=None, block_owner_deletion=None),)


async def _new_data(claim: Metal3DataClaim, ctx: Context) -> Metal3Data:
    for earlier in await ctx.list(_BY_CLAIM, (claim.namespace, claim.name)):
        if earlier.deleting:
            raise Wait("EarlierData", f"waiting for {earlier.ref}, of an earlier claim of this name, to go")
    template = await ctx.get(Metal3DataTemplate, claim.spec.template.name, status=False)
    if template is None:
        raise Failure("TemplateMissing", f"{claim.template} does not exist", permanent=True)
    index = await _allocate(claim, template, ctx)
    spec = DataSpec(
        index=index,
        template=Reference(name=template.name, namespace=claim.namespace),
        claim=Reference(name=claim.name, namespace=claim.namespace),
    )
    return Metal3Data(metadata=Meta(name=f"{template.name}-{index}"), spec=spec)


async def _allocate(claim: Metal3DataClaim, template: Metal3DataTemplate, ctx: Context) -> int:
    _, named = await ctx.taken(indexes.NAMED, template)
    _, expected = await ctx.taken(indexes.EXPECTED, template)
    wanted, bound = indexes.expected_index(claim), indexes.bound_index(claim)

    def choose(held: Taken) -> range | None:
        if wanted and not (held.count([wanted]) or named.count([wanted])):
            return wanted
        # The machine may have been given the bound one, so that is never exchanged for another.
        return None if bound else indexes.lowest_free([held, named, expected])

    span = await ctx.allocate(indexes.HELD, template, choose)
    if span is None:
        raise Failure(
            "IndexTaken",
            "the Metal3Data in status.renderedData has gone, and its index now belongs to another; "
            "replace the machine, or remove that field to accept a new index",
            permanent=True,
        )
    ctx.amend(notes={indexes.CHOSEN: str(span.start)})
    return span.start


def _report(outcome: Outcome[ClaimStatus]) -> ClaimStatus:
    # The kind has no conditions, so this is the only place where a claim can say what it waits for.
    blocked = outcome.state == "failed" or (outcome.state == "waiting" and not outcome.object.deleting)
    error = as_error_message(outcome.message) if blocked else None
    return replace(outcome.status, error_message=error)
