"""Applies the example network all at once, then deletes it all at once, and reports where the time goes.

The controller is a `tenure run aws` process of its own, with its real timers. AWS is simulated in this one.
"""

import argparse
import asyncio
import itertools
import sys
import time
from pathlib import Path

import uvloop
from rig import Rig, in_parallel, print_table

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tenure.controllers.aws.target import drivers_of  # noqa: E402
from tenure.kube.client.apply import apply  # noqa: E402
from tenure.kube.files.manifests import read_manifests  # noqa: E402
from tests.support.aws import SimulatedAws  # noqa: E402

NETWORK = [document.body for document in read_manifests([ROOT / "examples/aws/network.yaml"])]
MODELS = [driver.model for driver in drivers_of(()) if driver.service == "ec2"]


async def objects(rig):
    lists = await asyncio.gather(*map(rig.client.list, MODELS))
    return [obj for found in lists for obj in found.items]


async def create(rig, namespaces):
    wanted = list(itertools.product(namespaces, NETWORK))
    await in_parallel(lambda pair: apply(rig.client, pair[1], namespace=pair[0]), wanted)
    while not all(obj.status and obj.status.holds("Ready") for obj in await objects(rig)):
        await asyncio.sleep(0.05 * len(namespaces))


async def delete(rig, namespaces):
    await in_parallel(rig.client.delete, await objects(rig))
    while await objects(rig):
        await asyncio.sleep(0.05 * len(namespaces))


async def resync(rig, namespaces):
    touch = {"metadata": {"annotations": {"example.com/touched": "yes"}}}
    await in_parallel(lambda obj: rig.client.patch(obj, touch), await objects(rig))


async def measure(rig, controller, aws, count, nat_seconds, steps):
    namespaces = [f"network-{n}" for n in range(count)]
    for name in namespaces:
        await apply(rig.client, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    rows = []
    aws.simulator.ec2.nat_seconds = nat_seconds
    for step in steps:
        before, calls, writes = await rig.usage(controller), len(aws.calls), len(aws.writes)
        began = time.monotonic()
        async with asyncio.timeout(600):
            await step(rig, namespaces)
        ended = time.monotonic()
        await rig.wait_until_quiet(controller)
        spent = await rig.usage(controller) - before
        silence = max(b - a for a, b in itertools.pairwise([began, *aws.arrivals[calls:]]))
        rows.append(
            {
                "networks": count,
                "NAT takes": f"{nat_seconds} s",
                "step": step.__name__,
                "time": "" if step is resync else f"{ended - began:.1f} s",
                "longest gap between requests": f"{silence:.2f} s",
                "AWS requests": len(aws.calls) - calls,
                "AWS writes": len(aws.writes) - writes,
                "controller CPU": f"{spent.controller:.1f} s",
                "peak memory": f"{spent.peak >> 20} MiB",
            }
        )
    assert aws.inventory() == {}
    return rows


async def main(count):
    with SimulatedAws() as aws:
        async with Rig("aws") as rig:
            controller = await rig.start_tenure("aws", *aws.flags, env=aws.environment)
            # The first requests load the service models, on both sides.
            await measure(rig, controller, aws, 1, 0, [create, delete])
            rows = await measure(rig, controller, aws, 1, 0, [create, resync, delete])
            rows += await measure(rig, controller, aws, 1, 10, [create, delete])
            rows += await measure(rig, controller, aws, count, 0, [create, delete])
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=10, help="How many the last run has at once.")
    uvloop.run(main(parser.parse_args().networks))
