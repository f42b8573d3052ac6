"""What the benchmarks share: a fresh control plane, and meters on it and on a controller process."""

import asyncio
import contextlib
import dataclasses
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tenure.kube.client.connect import connect
from tenure.local import Child, ControlPlane
from tenure.testing.kube import Kube

_WRITE = re.compile(r'^apiserver_request_total\{(.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*)\} (\S+)$', re.M)


@dataclasses.dataclass
class Usage:
    controller: float
    """CPU seconds, as `servers` is."""
    servers: float
    writes: float
    peak: int
    """Bytes that the controller has had resident at once."""

    def __sub__(self, earlier):
        spent = (self.controller - earlier.controller, self.servers - earlier.servers)
        return Usage(*spent, self.writes - earlier.writes, self.peak)


class Rig:
    """A control plane with the CRDs of these targets or models."""

    def __init__(self, *crds):
        self._crds = crds
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self):
        self.plane = self._stack.enter_context(ControlPlane())
        Kube(self.plane).install_crds(*self._crds)
        self.client = await self._stack.enter_async_context(await connect(self.plane.kubeconfig))
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    def start(self, *command, env=None):
        return self._stack.enter_context(
            Child(command, log=self.plane.folder / f"{secrets.token_hex(4)}.log", env=env)
        )

    async def start_tenure(self, *arguments, env=None):
        flags = [
            "--kubeconfig",
            self.plane.kubeconfig,
            "--metrics-bind-address=0",
            "--health-probe-bind-address=0",
        ]
        child = self.start(sys.executable, "-m", "tenure", "run", *flags, *arguments, env=env)
        await asyncio.to_thread(child.wait_until, lambda: '"message":"started"' in child.output())
        return child

    async def writes(self):
        metrics = (await self.client.send("GET", "/metrics", accept="text/plain")).decode()
        # The API server renews a lease of its own.
        return sum(float(count) for labels, count in _WRITE.findall(metrics) if '"leases"' not in labels)

    async def usage(self, controller):
        writes = await self.writes()
        servers = sum(cpu_seconds(self.plane.pids[name]) for name in ("etcd", "kube-apiserver"))
        return Usage(cpu_seconds(controller.pid), servers, writes, peak_memory(controller.pid))

    async def wait_until_quiet(self, controller):
        last = -1
        while (now := cpu_seconds(controller.pid)) - last > 0.011:
            last = now
            await asyncio.sleep(0.3)

    async def wait_until_none(self, model):
        while b'"items":[]' not in await self.client.send("GET", model.__kind__.path(), params={"limit": 1}):
            await asyncio.sleep(0.1)


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def peak_memory(pid):
    """Linux keeps the peak. Elsewhere this is the present size."""
    status = Path(f"/proc/{pid}/status")
    if status.exists():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
    return psutil.Process(pid).memory_info().rss


@dataclasses.dataclass
class Ended:
    status: int
    output: str
    row: dict[str, str]


def run_to_end(*command, env=None, cwd=None):
    """Runs a Python module. The row leaves out the CPU and memory of any programs that it starts."""
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)], stdout=output, env=os.environ | (env or {}), cwd=cwd
        )
        # The peak in `usage` would be this process's, which the child has until it runs its program.
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            with contextlib.suppress(TypeError, OSError, psutil.Error):  # It has just ended.
                peak, own = peak_memory(child.pid), cpu_seconds(child.pid)
            time.sleep(0.01)
        output.seek(0)
        row = {
            "time": f"{time.monotonic() - began:.1f} s",
            "CPU": f"{own:.1f} s",
            "peak": f"{peak >> 20} MiB",
        }
        return Ended(os.waitstatus_to_exitcode(ended[1]), output.read(), row)


async def in_parallel(request, items, concurrency=16):
    turns = asyncio.Semaphore(concurrency)

    async def one(item):
        async with turns:
            return await request(item)

    return await asyncio.gather(*map(one, items))


def print_table(rows):
    """As Markdown, ready for the docs."""
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("| " + " | ".join(map(str, cells)) + " |")
