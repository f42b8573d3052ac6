"""Runs one job on Tenure, kopf and controller-runtime, one after another on one control plane.

The job: keep one widget in an external store for each Widget, and show its ID in the status.
"""

import argparse
import asyncio
import contextlib
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import uvloop
from rig import Rig, print_table
from widgets import chart, peers, trials


async def compare(rig, commands, store, options):
    results = {name: [] for name in commands}
    for round in range(options.rounds):
        for name in _in_turn(commands, round):
            async with trials.Trial(rig, commands[name], store) as trial:
                figures = await trials.churn(trial, options.objects)
                results[name].append(figures | await trials.latency(trial, options.rate, 10))
    return _show(f"{options.objects} objects, then {options.rate} a second", results)


async def start_up(rig, commands, store, options):
    results, plans = {name: [] for name in commands}, []
    async with contextlib.AsyncExitStack() as stack:
        settled = {}
        for name, command in commands.items():
            settled[name] = await stack.enter_async_context(trials.Trial(rig, command, store))
            await trials.settle(settled[name], options.settled)
        for round in range(min(options.rounds, 3)):
            for name in _in_turn(commands, round):
                results[name].append(await trials.restart(settled[name]))
            plans += [await trials.plan(settled["Tenure"])] if "Tenure" in settled else []
        _show(f"Start against {options.settled} settled objects", results)
        if plans:
            print(f"\ntenure plan: {_summary(plans)} CPU s")
        if plans and options.rest:
            await at_rest(settled["Tenure"], options.rest)


async def at_rest(trial, seconds):
    cpu, _, _ = await trials.at_rest(trial, seconds)
    print(f"Between rechecks: {cpu * 3600 / seconds:.2g} CPU s an hour")
    cpu, reads, rounds = await trials.at_rest(trial, seconds, peers.rechecking(), RECHECK_EVERY="20")
    print(f"A recheck of all objects: {cpu / rounds:.2g} CPU s, {reads / rounds:.0f} provider reads")


async def growth(rig, command, store, counts):
    results = {}
    for count in counts:
        async with trials.Trial(rig, command, store) as trial:
            results.setdefault(f"{count} objects", []).append(await trials.churn(trial, count))
    _show("Growth", results)


def help_time():
    def once():
        began = time.monotonic()
        subprocess.run([sys.executable, "-m", "tenure", "--help"], check=True, capture_output=True)
        return time.monotonic() - began

    print(f"\ntenure --help: {_summary([once() for _ in range(11)])} s")


def _in_turn(names, round):
    names = list(names)
    return names[round % len(names) :] + names[: round % len(names)]


def _show(title, results):
    figures = next(iter(results.values()))[0]
    samples = {f: {name: [run[f] for run in runs] for name, runs in results.items()} for f in figures}
    print(f"\n{title}\n")
    print_table([{"": f} | {name: _summary(s) for name, s in row.items()} for f, row in samples.items()])
    return samples


def _summary(samples):
    median, low, high = (f"{v:.0f}" if v >= 100 else f"{v:.3g}" for v in _spread(samples))
    return median if low == high else f"{median} ({low}-{high})"


def _spread(samples):
    return statistics.median(samples), min(samples), max(samples)


async def main(options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    store, panels = f"http://127.0.0.1:{port}", {}
    async with Rig(peers.OPERATOR) as rig:
        server = rig.start(sys.executable, "-u", peers.HERE / "store.py", str(port))
        await asyncio.to_thread(server.wait_until, lambda: "Running on" in server.output())
        commands = await asyncio.to_thread(peers.commands, rig.plane.folder)
        commands = {name: commands[name] for name in options.peers or commands}
        if options.objects:
            churned = await compare(rig, commands, store, options)
            panels |= {f: churned[f] for f in ("CPU ms an object", "objects a second", "p50 ms", "p99 ms")}
        if options.growth:
            await growth(rig, commands["Tenure"], store, options.growth)
        if options.settled:
            await start_up(rig, commands, store, options)
    help_time()
    if options.chart and panels:
        options.chart.write_text(chart.draw(panels))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1000, help="0 leaves the comparison out")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rate", type=int, default=25, help="objects a second, for the latency")
    parser.add_argument("--settled", type=int, default=10000, help="0 leaves the start-up out")
    parser.add_argument("--rest", type=int, default=120, help="seconds to watch a settled Tenure; 0 is none")
    parser.add_argument("--growth", type=int, nargs="*", metavar="COUNT", help="such as 5000 50000 5000")
    parser.add_argument("--peers", nargs="*", metavar="NAME")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    uvloop.run(main(parser.parse_args()))
