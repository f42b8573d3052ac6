"""Counts what new and settled machines ask of the lab's real OpenStack, in the default configuration."""

import argparse
import asyncio
import sys
from pathlib import Path

import uvloop
from rig import Rig, print_table

from tenure.testing.kube import Kube

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.objects import condition
from tests.support.openstack import lab
from tests.support.openstack.clusters import Clusters, secret
from tests.support.openstack.machines import MACHINE, NO_ADDRESS, Machines, bootstrap, make_network

_SETTLING = 180  # Each resource gets one more look when the window of its create ends.


async def measure(count, minutes):
    project = lab.shared_lab().project()
    unlimited = {"quota_set": {"instances": -1, "cores": -1, "ram": -1}}
    project.lab.admin.call("PUT", "compute_quotas", f"/{project.id}", unlimited)
    network = make_network(project, "10.7.0.0/20")
    async with Rig("openstack") as rig:
        kube = Kube(rig.plane)
        controller = await rig.start_tenure("openstack")
        kube.apply(secret(project.clouds_yaml()), bootstrap())
        Clusters(kube).create(network={"id": network["id"]}, **NO_ADDRESS)
        before, usage = len(project.requests()), await rig.usage(controller)
        for made in range(1, count + 1):
            Machines(kube).create(f"m{made}")
            # The lab answers one request at a time, so only a few machines boot at once.
            allowed = 0 if made == count else 4
            while sum(condition(each).get("status") != "True" for each in kube.list(MACHINE)) > allowed:
                controller.check()
                await asyncio.sleep(2)
        await asyncio.sleep(_SETTLING)
        requests, building = len(project.requests()) - before, await rig.usage(controller) - usage
        before, usage = len(project.requests()), await rig.usage(controller)
        await asyncio.sleep(60 * minutes)
        methods = [method for method, _ in project.requests()[before:]]
        spent = await rig.usage(controller) - usage
    return {
        "machines": count,
        "requests to build one": f"{requests / count:.1f}",
        "CPU ms to build one": f"{1000 * building.controller / count:.0f}",
        "reads a minute": f"{methods.count('GET') / minutes:.1f}",
        "cloud writes": len(methods) - methods.count("GET"),
        "API server writes": f"{spent.writes:.0f}",
        "peak MiB": f"{spent.peak / 2**20:.0f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=10, help="Each resource is read once in ten.")
    arguments = parser.parse_args()
    print_table([uvloop.run(measure(arguments.machines, arguments.minutes))])
