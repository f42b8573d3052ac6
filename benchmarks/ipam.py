"""Takes claims on one pool through create and delete, and reports what that costs.

The controller is a `tenure run ipam` process of its own. Writes are counted by the API server.
"""

import argparse
import asyncio
import time

import uvloop
from rig import Rig, in_parallel, print_table

from tenure import Meta
from tenure.controllers.capi.ipam import GROUP, ClaimSpec, IPAddress, IPAddressClaim, PoolRef
from tenure.controllers.ipam.incluster.models import AddressPoolSpec, InClusterIPPool

POOL = InClusterIPPool(
    metadata=Meta(name="lan", namespace="default"), spec=AddressPoolSpec(addresses=("10.0.0.0/8",), prefix=8)
)
SPEC = ClaimSpec(pool_ref=PoolRef(api_group=GROUP, kind="InClusterIPPool", name="lan"))


async def measure(count):
    claims = [
        IPAddressClaim(metadata=Meta(name=f"c{i}", namespace="default"), spec=SPEC) for i in range(count)
    ]
    async with Rig("ipam") as rig:
        controller = await rig.start_tenure("ipam")
        await rig.client.create(POOL)

        async def wait_for_used(wanted):
            while True:
                counts = (await rig.client.get(InClusterIPPool, "lan", "default")).status.ip_addresses
                if counts and counts.used == wanted:
                    return
                controller.check()
                await asyncio.sleep(0.25)

        await wait_for_used(0)
        before, began = await rig.usage(controller), time.monotonic()
        stored = await in_parallel(rig.client.create, claims)
        await wait_for_used(count)
        await rig.wait_until_quiet(controller)
        await in_parallel(rig.client.delete, stored)
        await wait_for_used(0)
        await rig.wait_until_none(IPAddressClaim)
        spent, seconds = await rig.usage(controller) - before, time.monotonic() - began
        assert not (await rig.client.list(IPAddress)).items
    return {
        "claims": count,
        "writes a claim": f"{spent.writes / count - 2:.2f}",  # Two are the benchmark's own.
        "controller ms a claim": f"{1000 * spent.controller / count:.2f}",
        "API server and etcd ms a claim": f"{1000 * spent.servers / count:.1f}",
        "ratio": f"{spent.controller / spent.servers:.3f}",
        "claims a second": f"{count / seconds:.0f}",
        "peak MiB": f"{spent.peak / 2**20:.0f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, nargs="+", default=[2000])
    print_table([uvloop.run(measure(count)) for count in parser.parse_args().claims])
