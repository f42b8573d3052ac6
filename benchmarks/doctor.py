"""`tenure stuck` against a kubectl loop over the same kinds, and `tenure why`, on one control plane."""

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
RBAC = "rbac.authorization.k8s.io"
NAMESPACES = 10
WORKLOADS = 200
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


async def install(client, name, group):
    """A ready Deployment that may do anything to the objects of one API group."""
    labels, metadata = {"app": name}, {"name": name}
    pod = {"containers": [{"name": "c", "image": "c"}], "serviceAccountName": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    path = "/apis/apps/v1/namespaces/default/deployments"
    await client.send("POST", path, {"metadata": metadata, "spec": spec})
    status = {"status": {"replicas": 1, "readyReplicas": 1}}
    await client.send("PATCH", f"{path}/{name}/status", status, content_type="application/merge-patch+json")
    rules = [{"apiGroups": [group], "resources": ["*"], "verbs": ["*"]}]
    await client.send("POST", f"/apis/{RBAC}/v1/clusterroles", {"metadata": metadata, "rules": rules})
    binding = {
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
    }
    await client.send("POST", f"/apis/{RBAC}/v1/clusterrolebindings", binding)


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
    await install(client, "thing-operator", GROUP)
    await in_parallel(lambda n: install(client, f"other-{n}", f"other{n}.example.com"), range(WORKLOADS))
    return sum(await in_parallel(create, range(objects)))


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_tenure(plane):
    flags = "--kubeconfig", plane.kubeconfig, "--older-than", "0s", "-o", "json"
    return json.loads(output_of(sys.executable, "-m", "tenure", "stuck", *flags))["count"]


def with_why(plane):
    flags = "--kubeconfig", plane.kubeconfig, "-n", "team-0", "-o", "json"
    report = json.loads(output_of(sys.executable, "-m", "tenure", "why", "thing0/t0", *flags))
    return sum("appears to be running" in root["summary"] for root in report["roots"])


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
            "`tenure stuck`": (lambda: with_tenure(rig.plane), stuck),
            "kubectl loop": (lambda: with_kubectl(rig.plane, kinds), stuck),
            "`tenure why`": (lambda: with_why(rig.plane), 1),
        }
        times, cpu = ({name: [] for name in contenders} for _ in range(2))
        for _ in range(runs):
            for name, (count, expected) in contenders.items():
                began, used = time.perf_counter(), cpu_of_children()
                if (found := count()) != expected:
                    sys.exit(f"{name} found {found} of {expected} terminating objects")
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
