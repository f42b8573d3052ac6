"""A deletion policy on a machine's host or on its Machine, which are the objects that people know."""

from __future__ import annotations

from typing import Literal

from tenure import Context, Wait
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.machines.driver import SLOT, Hosts
from tenure.controllers.metal3.machines.templates import spec_of
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import DELETION_POLICY, Metal3Machine


async def policy_of_relatives(this: Metal3Machine, ctx: Context) -> Literal["retain"] | None:
    """A misspelt policy protects too, as a wipe cannot be undone."""
    tenancy, owner = ctx.recorded(SLOT, Hosts), owner_of(this, Machine)
    host = await spec_of(BareMetalHost, tenancy.host if tenancy else "", ctx)
    if not (this.deleting and host and host.machine == this.name):
        return None
    relatives = filter(None, [host, await spec_of(Machine, owner.name if owner else "", ctx)])
    policies = {each.ref: each.metadata.annotations.get(DELETION_POLICY, "delete") for each in relatives}
    if "retain" in policies.values():
        return "retain"
    for ref, policy in policies.items():
        if policy != "delete":
            raise Wait(
                "DeletionProtected",
                f"nothing is deleted, as {ref} has the annotation {DELETION_POLICY}. To deprovision the "
                "host, remove that annotation; to leave the host running, change it to `retain`",
            )
    return None
