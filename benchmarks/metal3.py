"""Takes claims on one template through rendering and deletion, and reports what that costs."""

import argparse
import asyncio
import sys
from pathlib import Path

import uvloop
from rig import Rig, in_parallel, print_table

from tenure import Secret
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim
from tenure.testing.kube import Kube

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import metal3


async def measure(count):
    async with Rig(metal3.DATA_ONLY) as rig:
        kube, claims = Kube(rig.plane), Metal3DataClaim.__kind__.path("default")
        kube.create(metal3.cluster(), metal3.template({"metaData": {"indexes": [{"key": "index"}]}}))
        names = [f"m{i}" for i in range(count)]
        await in_parallel(lambda name: asyncio.to_thread(kube.create, *metal3.machine(name)), names)
        controller = await rig.start_tenure("metal3", "--data-only")
        before = await rig.usage(controller)
        await in_parallel(lambda name: rig.client.send("POST", claims, metal3.claim(name)), names)
        await rig.wait_until_quiet(controller)
        while sum(bool(data.status.ready) for data in (await rig.client.list(Metal3Data)).items) < count:
            controller.check()
            await asyncio.sleep(1)
        await in_parallel(lambda name: rig.client.send("DELETE", f"{claims}/{name}"), names)
        await rig.wait_until_none(Metal3Data)
        spent = await rig.usage(controller) - before
        assert not (await rig.client.list(Secret)).items
    return {
        "claims": count,
        "writes a claim": f"{spent.writes / count - 2:.2f}",  # Two are the benchmark's own.
        "controller ms a claim": f"{1000 * spent.controller / count:.2f}",
        "peak MiB": f"{spent.peak / 2**20:.0f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, nargs="+", default=[100, 1000])
    print_table([uvloop.run(measure(count)) for count in parser.parse_args().claims])
