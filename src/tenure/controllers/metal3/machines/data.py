"""A machine's Metal3DataClaim, and the three Secrets that its host boots with."""

from __future__ import annotations

import dataclasses

from tenure import Context, Failure, Meta, Owned, replace
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.kinds import (
    GROUP,
    ClaimSpec,
    Metal3Data,
    Metal3DataClaim,
    Reference,
    SecretName,
)
from tenure.controllers.metal3.models.machines import MachineStatus, Metal3Machine

MACHINE_FINALIZER = f"metal3machine.{GROUP}"


def _machine_of(claim: Metal3DataClaim) -> str | None:
    """For a claim of upstream's that has lost its controller, as in a restore."""
    owner = owner_of(claim, Metal3Machine)
    return owner.name if owner else claim.name if MACHINE_FINALIZER in claim.metadata.finalizers else None


def _is_going_with(machine: Metal3Machine, data: Metal3Data) -> bool:
    """The claim deletes its Metal3Data, and goes first. As a child, the Metal3Data is waited for too."""
    is_owned = any(owner.uid == machine.metadata.uid for owner in data.metadata.owner_references)
    return data.deleting and is_owned and not machine.keeps_its_host


# With `last`, both stay until the host has been released, since a running host uses their addresses.
CHILDREN = (
    Owned(
        Metal3Data,
        finalizer="",
        parent=lambda data: data.spec.claim.name or None,
        accepts=_is_going_with,
        prune=False,
        last=True,
    ),
    Owned(
        Metal3DataClaim,
        finalizer=MACHINE_FINALIZER,
        adopt=_machine_of,
        immutable=True,
        prune=False,
        last=True,
    ),
)


@dataclasses.dataclass(frozen=True)
class BootData:
    claim: Metal3DataClaim | None
    rendered: Metal3Data | None
    secrets: dict[str, SecretName | None]
    """By the names of the host's fields."""
    awaited: str
    """What the rendered Secrets are waiting for. Empty if they are ready, or not needed."""

    def in_status(self, status: MachineStatus) -> MachineStatus:
        """What is no longer known stays as it is, since the host has booted with it."""
        data = self.rendered
        return replace(
            status,
            rendered_data=Reference(name=data.name, namespace=data.namespace)
            if data
            else status.rendered_data,
            user_data=self.secrets["userData"] or status.user_data,
            meta_data=self.secrets["metaData"] or status.meta_data,
            network_data=self.secrets["networkData"] or status.network_data,
        )


def template_of(machine: Metal3Machine) -> str:
    return machine.spec.data_template.name if machine.spec.data_template else ""


async def boot_data(metal3_machine: Metal3Machine, machine: Machine, ctx: Context) -> BootData:
    """Only reads."""
    spec, namespace = metal3_machine.spec, metal3_machine.namespace
    claim = next(iter(await ctx.children(Metal3DataClaim)), None)
    bound = claim.status.rendered_data if claim else None
    data = await ctx.get(Metal3Data, bound.name) if bound else None
    awaited = _awaited(metal3_machine, claim, data) if template_of(metal3_machine) else ""
    rendered = data.spec if data and template_of(metal3_machine) and not awaited else None

    def first(*choices: SecretName | None) -> SecretName | None:
        name = next((choice.name for choice in choices if choice and choice.name), "")
        return SecretName(name=name, namespace=namespace) if name else None

    secrets = {
        "userData": first(SecretName(name=machine.spec.bootstrap.data_secret_name), spec.user_data),
        "metaData": first(spec.meta_data, rendered.meta_data if rendered else None),
        "networkData": first(spec.network_data, rendered.network_data if rendered else None),
    }
    return BootData(claim, data, secrets, awaited)


def _awaited(machine: Metal3Machine, claim: Metal3DataClaim | None, data: Metal3Data | None) -> str:
    if claim is None or _is_outdated(claim, machine):
        return f"waiting for Metal3DataClaim {machine.namespace}/{machine.name}"
    if data is None or data.spec.claim.name != claim.name:
        return ": ".join(filter(None, [f"waiting for {claim.ref}", claim.status.error_message]))
    if data.deleting:
        return f"{data.ref} is being deleted; delete {claim.ref} too, and both are made again"
    return (
        ""
        if data.status.ready
        else ": ".join(filter(None, [f"waiting for {data.ref}", data.status.error_message]))
    )


def _is_outdated(claim: Metal3DataClaim, machine: Metal3Machine) -> bool:
    return claim.deleting or claim.spec.template.name != template_of(machine)


async def keep_claim(machine: Metal3Machine, boot: BootData, ctx: Context, *, in_use: bool) -> None:
    """Once the host may have booted, the claim is never replaced: a new one could get other addresses."""
    claim, template = boot.claim, template_of(machine)
    if claim and not in_use and _is_outdated(claim, machine):
        await ctx.discard(claim)
        claim = None
    if claim or (template and not in_use):
        spec = (
            claim.spec if claim else ClaimSpec(template=Reference(name=template, namespace=machine.namespace))
        )
        metadata = Meta(name=claim.name if claim else machine.name, labels=machine.metadata.labels)
        await ctx.owns(Metal3DataClaim(metadata=metadata, spec=spec))


async def refuse_earlier_data(boot: BootData, ctx: Context) -> None:
    """For a machine that is about to choose a host. Data that exists already was rendered for another."""
    if boot.claim and boot.claim.deleting:
        await ctx.discard(boot.claim)
    elif boot.claim:
        raise Failure(
            "EarlierData",
            f"{boot.claim.ref} was made for another host, which may still use its addresses; "
            "delete it if they are free",
            permanent=True,
        )
