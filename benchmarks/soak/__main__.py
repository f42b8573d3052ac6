"""Churns the bundled controllers under faults, then counts what is destroyed, leaked, doubled or stuck."""

import argparse
import asyncio
import collections
import contextlib
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rig import Rig
from benchmarks.soak.churn import Churn
from benchmarks.soak.cluster import Namespace
from benchmarks.soak.fleet import Fleet
from benchmarks.soak.report import report
from benchmarks.soak.storm import Storm
from benchmarks.soak.workloads import WORKLOADS
from tenure.doctor.sources.kinds import read_catalog
from tests.support.proxy import ApiProxy

_KILLING = 0.4
"""The share of the time in which processes die. After it they live, so that their memory can be judged."""
_SHORTEST_LEAD = 0.4
_SETTLING_SECONDS = 600


async def soak(names, seconds, patience, seed, logs):
    chosen = [WORKLOADS[name] for name in names]
    targets = dict.fromkeys(target for each in chosen for target in (each.target, *each.needs))
    async with Rig(*targets) as rig, contextlib.AsyncExitStack() as stack:
        proxy = stack.enter_context(ApiProxy(rig.plane))
        proxy.requests = collections.deque(maxlen=0)
        workloads = await _prepare(rig, chosen, stack)
        fleets = [_fleet(target, workloads, proxy, logs) for target in targets]
        churns = [Churn(each, random.Random(f"{seed} {each.name}")) for each in workloads]
        storm = Storm(rig.plane, proxy, fleets, workloads, random.Random(seed))

        async with _meanwhile(fleet.run() for fleet in fleets):
            async with asyncio.timeout(_SETTLING_SECONDS):
                await asyncio.gather(*(churn.settle_in() for churn in churns))
            _say(f"churning for {seconds:.0f} s")
            began = time.monotonic()
            until = began + seconds
            async with (
                _meanwhile(churn.watch_provider() for churn in churns),
                _meanwhile(churn.run(until) for churn in churns) as running,
            ):
                await storm.run(killing_until=began + _KILLING * seconds, until=until)
                for fleet in fleets:
                    fleet.stop_sampling()
                _say(f"the faults are over; all has {patience:.0f} s to finish")
                await asyncio.wait(running, timeout=patience)
                _say(f"that took {time.monotonic() - until:.0f} s")
        for churn in churns:
            await churn.conclude()
        return report(churns, fleets, storm, _SHORTEST_LEAD * seconds)


async def _prepare(rig, chosen, stack):
    _say("starting the providers")
    catalog = await read_catalog(rig.client)
    workloads = [each(Namespace(rig.client, catalog, each.name)) for each in chosen]
    for workload in workloads:
        await rig.client.send("POST", "/api/v1/namespaces", {"metadata": {"name": workload.name}})
    stacks = [stack.enter_context(contextlib.ExitStack()) for _ in workloads]
    await asyncio.gather(*(asyncio.to_thread(w.start, s) for w, s in zip(workloads, stacks, strict=True)))
    return workloads


def _fleet(target, workloads, proxy, logs):
    own = [workload for workload in workloads if workload.target == target]
    flags = [flag for workload in own for flag in workload.flags]
    environment = dict(pair for workload in own for pair in workload.environment)
    return Fleet(target, flags, environment, proxy.kubeconfig, logs)


@contextlib.asynccontextmanager
async def _meanwhile(coroutines):
    """They are cancelled at the end of the block. An error in one ends the soak."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(coroutine) for coroutine in coroutines]
        yield tasks
        for task in tasks:
            task.cancel()


def _say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


def _positive(text):
    if not 0 < (number := float(text)) < float("inf"):
        raise argparse.ArgumentTypeError("it must be a number above 0")
    return number


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=_positive, default=20, help="Of churn and faults.")
    parser.add_argument("--patience", type=_positive, default=420, help="Seconds to finish in afterwards.")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    logs = Path(tempfile.mkdtemp(prefix="tenure-soak-"))
    _say(f"seed {options.seed}; the controllers log to {logs}, which stays if the soak fails")
    names = dict.fromkeys(options.only)
    if wrong := asyncio.run(soak(names, 60 * options.minutes, options.patience, options.seed, logs)):
        sys.exit("\n".join(["\nThe soak has failed:", *wrong]))
    shutil.rmtree(logs)
    print("\nThe soak has passed.")


if __name__ == "__main__":
    main()
