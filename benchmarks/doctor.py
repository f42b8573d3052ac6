"""`tenure stuck` against a kubectl loop over the same kinds, on one control plane."""

import argparse
import asyncio
import json
import resource
import statistics
import subprocess
import sys
import time

from rig import Rig, in_parallel, print_table

GROUP = "bench.tenure.dev"
NAMESPACES = 10
STUCK_ONE_IN = 100
TERMINATING = "{range .items[?(@.metadata.deletionTimestamp)]}{.metadata.name}{'\\n'}{end}"


def crd(number):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"thing{number}s.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": f"Thing{number}", "plural": f"thing{number}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


async def fill(client, objects, kinds):
    async def create(number):
        kind, serial = number % kinds, number // kinds
        path = f"/apis/{GROUP}/v1/namespaces/team-{serial % NAMESPACES}/thing{kind}s"
        stuck = serial % STUCK_ONE_IN == 0
        body = {
            "apiVersion": f"{GROUP}/v1",
            "kind": f"Thing{kind}",
            "metadata": {"name": f"t{serial}", "finalizers": ["example.com/hold"] if stuck else []},
            "spec": {f"field{field}": "x" * 40 for field in range(10)},
        }
        # Under Tenure's own name, the doctor would not look for another controller.
        await client.send("POST", path, body, params={"fieldManager": "thing-operator"})
        if stuck:
            await client.send("DELETE", f"{path}/t{serial}")
        return stuck

    for number in range(NAMESPACES):
        await client.send("POST", "/api/v1/namespaces", {"metadata": {"name": f"team-{number}"}})
    return sum(await in_parallel(create, range(objects)))


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_tenure(plane):
    flags = "--kubeconfig", plane.kubeconfig, "--older-than", "0s", "-o", "json"
    return json.loads(output_of(sys.executable, "-m", "tenure", "stuck", *flags))["count"]


def with_kubectl(plane, kinds):
    kubectl = plane.kubectl, "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.folder / "kubectl"
    lists = (
        output_of(*kubectl, "get", f"thing{n}s.{GROUP}", "-A", "-o", f"jsonpath={TERMINATING}")
        for n in range(kinds)
    )
    return sum(len(names.split()) for names in lists)


async def main(objects, kinds, runs):
    async with Rig(*map(crd, range(kinds))) as rig:
        # Nothing here is for it to do, and its watches would share the cores.
        rig.plane.stop_controller_manager()
        stuck = await fill(rig.client, objects, kinds)
        contenders = {
            "`tenure stuck`": lambda: with_tenure(rig.plane),
            "kubectl loop": lambda: with_kubectl(rig.plane, kinds),
        }
        times, cpu = ({name: [] for name in contenders} for _ in range(2))
        for _ in range(runs):
            for name, count in contenders.items():
                began, used = time.perf_counter(), cpu_of_children()
                if (found := count()) != stuck:
                    sys.exit(f"{name} found {found} of {stuck} terminating objects")
                times[name].append(time.perf_counter() - began)
                cpu[name].append(cpu_of_children() - used)
    print(f"{objects} objects of {kinds} kinds, {stuck} of them terminating")
    print_table(
        [
            {
                "Command": name,
                "Median": f"{statistics.median(t):.1f} s",
                "Range": f"{min(t):.1f} to {max(t):.1f} s",
                "CPU": f"{statistics.median(cpu[name]):.2f} s",
            }
            for name, t in times.items()
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=20_000)
    parser.add_argument("--kinds", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3)
    asyncio.run(main(**vars(parser.parse_args())))
