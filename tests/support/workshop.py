"""A target for the tests of the commands. A gadget's serial says how its pass goes."""

import asyncio
import time

from tenure import ConfigMap, Context, Meta, Wait, controller
from tests.support.gadgets import Gadget, GadgetStatus


@controller(Gadget, name="workshop", owns=[ConfigMap])
async def workshop(gadget: Gadget, ctx: Context) -> GadgetStatus:
    if gadget.spec.serial == "waiting":
        raise Wait("NoParts", "the parts have not come")
    await ctx.owns(ConfigMap(metadata=Meta(name=gadget.name), data={"size": str(gadget.spec.size)}))
    if gadget.spec.serial == "slow":
        while not await ctx.get(ConfigMap, "go-on"):
            await asyncio.sleep(0.05)
    if gadget.spec.serial == "blocking":
        print("blocking the loop", flush=True)
        # In slices, because a signal that lands on another thread does not interrupt a sleep.
        for _ in range(6000):
            time.sleep(0.1)
    return GadgetStatus(address=f"shelf-{gadget.spec.size}")
