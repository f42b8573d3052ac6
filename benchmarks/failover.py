"""How long a claim that is made as the leader ends has to wait for a follower."""

import asyncio
import signal
import statistics
import time

import uvloop
from ipam import POOL, SPEC
from rig import Rig, print_table

from tenure import Meta
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim


async def measure(rounds=3):
    async with Rig("ipam") as rig:
        await rig.client.create(POOL)
        leader, seconds = await rig.start_tenure("ipam", "--leader-elect"), {}
        for i, how in enumerate([signal.SIGTERM, signal.SIGKILL] * rounds):
            follower = await rig.start_tenure("ipam", "--leader-elect")
            await asyncio.sleep(2 + i / 3)
            began = time.monotonic()
            leader.send_signal(how)
            await asyncio.to_thread(leader.wait)
            await rig.client.create(
                IPAddressClaim(metadata=Meta(name=f"c{i}", namespace="default"), spec=SPEC)
            )
            while not await rig.client.get(IPAddress, f"c{i}", "default"):
                await asyncio.sleep(0.02)
            seconds.setdefault(how.name, []).append(time.monotonic() - began)
            leader = follower
    return [
        {"after": how, "median s": f"{statistics.median(s):.1f}", "longest s": f"{max(s):.1f}"}
        for how, s in seconds.items()
    ]


if __name__ == "__main__":
    print_table(uvloop.run(measure()))
