"""Finding a Metal3Data's inputs: its template and claim, then the machines and the host."""

from __future__ import annotations

from tenure import Context, Wait
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.foreign import Metal3Machine, owner_of
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate
from tenure.controllers.metal3.models.machines import HOST
from tenure.controllers.metal3.rendering.inputs import BadInput, Inputs


async def template_of(data: Metal3Data, ctx: Context) -> Metal3DataTemplate:
    if not data.spec.template.name:
        raise Wait("NoTemplate", "spec.template names no template")
    if not data.spec.template.within(data.namespace):
        raise BadInput(f"spec.template.namespace must be empty or {data.namespace}, this object's namespace")
    return await ctx.need(Metal3DataTemplate, data.spec.template.name, status=False)


async def metal3_machine_of(data: Metal3Data, ctx: Context) -> Metal3Machine:
    if not data.spec.claim.name:
        raise BadInput("spec.claim names no claim")
    claim = await ctx.need(Metal3DataClaim, data.spec.claim.name)
    if other := await bound_instead(claim, data, ctx):
        raise BadInput(
            f"{claim.ref} is bound to {other.ref}, so this Metal3Data is not needed and can be deleted"
        )
    owner = owner_of(claim, Metal3Machine)
    if owner is None:
        raise BadInput(f"{claim.ref} has no owner reference to a Metal3Machine")
    machine = await ctx.need(Metal3Machine, owner.name, status=False)
    if machine.spec.data_template.within(data.namespace) != data.spec.template.name:
        raise BadInput(f"spec.dataTemplate of {machine.ref} does not name {data.template}")
    return machine


async def bound_instead(claim: Metal3DataClaim, data: Metal3Data, ctx: Context) -> Metal3Data | None:
    """Another Metal3Data that the claim holds in place of this one."""
    bound = claim.status.rendered_data
    other = await ctx.get(Metal3Data, bound.name) if bound and bound.name != data.name else None
    return other if other and other.spec.claim.name == claim.name else None


async def inputs_of(data: Metal3Data, metal3_machine: Metal3Machine, ctx: Context) -> Inputs:
    owner = owner_of(metal3_machine, Machine)
    if owner is None:
        raise Wait("NoMachine", f"{metal3_machine.ref} has no Machine yet")
    machine = await ctx.get(Machine, owner.name, status=False)
    if machine is None:
        raise BadInput(f"Machine {owner.name}, the owner of {metal3_machine.ref}, does not exist")
    name = metal3_machine.metadata.annotations.get(HOST, "").rpartition("/")[2]
    if not name:
        raise Wait("NoHost", f"{metal3_machine.ref} has no annotation {HOST} yet")
    host = await ctx.need(BareMetalHost, name)
    if host.machine not in ("", metal3_machine.name):
        raise Wait(
            "NoHost", f"{host.ref} belongs to Metal3Machine {host.machine}, not to {metal3_machine.ref}"
        )
    return Inputs(data.index, machine, metal3_machine, host)
