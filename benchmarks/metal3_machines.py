"""Brings Metal3 machines up on as many simulated hosts, and reports what that costs the provider's process.

Each machine has rendered data with an address from an IPPool, and a Node on a second API server.
"""

import argparse
import asyncio
import re
import sys
import time
from pathlib import Path

import uvloop
from rig import Rig, cpu_seconds, in_parallel, peak_memory, print_table

from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.local import ControlPlane
from tenure.local.services import free_port
from tenure.testing.kube import Kube

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import bare_metal, metal3

SIMULATOR = "tenure.controllers.metal3.simulator"

_WRITE = re.compile(r'^rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)".*\} (\S+)$', re.M)


async def writes_of(port):
    """As the process itself counts them, so refused writes and events are included."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"GET /metrics HTTP/1.0\r\n\r\n")
    text = (await reader.read()).decode()
    writer.close()
    return sum(map(float, _WRITE.findall(text)))


def host(name):
    bmc = {"address": "ipmi://192.0.2.1", "credentialsName": name}
    return bare_metal.secret(name, username="u"), bare_metal.host(name, {"bmc": bmc})


async def wait_for(rig, model, count, test):
    while sum(map(test, (await rig.client.list(model)).items)) < count:
        await asyncio.sleep(5)


async def measure(count, quiet_seconds):
    async with Rig("metal3") as rig:
        with ControlPlane(controller_manager=False) as workload:
            kube, port = Kube(rig.plane), free_port()
            site = bare_metal.Site(kube, Kube(workload), workload.kubeconfig.read_text())
            kube.create(
                bare_metal.ip_pool(end="10.1.255.254", prefix=16), metal3.template(metal3.FROM_METAL3_POOL)
            )
            await rig.start_tenure(f"{SIMULATOR}.hosts", f"{SIMULATOR}.cluster_api")
            await in_parallel(lambda i: asyncio.to_thread(kube.create, *host(f"h{i}")), range(count))
            await wait_for(rig, BareMetalHost, count, lambda host: host.state == "available")
            provider = await rig.start_tenure("metal3", f"--metrics-bind-address=127.0.0.1:{port}")
            began, cpu, writes = time.monotonic(), cpu_seconds(provider.pid), await writes_of(port)
            await in_parallel(
                lambda i: asyncio.to_thread(site.add_machine, f"m{i}", bare_metal.WITH_DATA), range(count)
            )
            await wait_for(rig, Metal3Machine, count, lambda machine: machine.status.provisioned)
            seconds = time.monotonic() - began
            await asyncio.sleep(10)
            cpu, settled = cpu_seconds(provider.pid) - cpu, await writes_of(port)
            await asyncio.sleep(quiet_seconds)
            return {
                "machines": count,
                "writes a machine": f"{(settled - writes) / count:.1f}",
                "controller ms a machine": f"{1000 * cpu / count:.1f}",
                "seconds": f"{seconds:.0f}",
                f"writes in the next {quiet_seconds} s": f"{await writes_of(port) - settled:.0f}",
                "peak MiB": f"{peak_memory(provider.pid) / 2**20:.0f}",
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, nargs="+", default=[100, 500])
    parser.add_argument("--quiet-seconds", type=int, default=90)
    arguments = parser.parse_args()
    print_table([uvloop.run(measure(count, arguments.quiet_seconds)) for count in arguments.machines])
