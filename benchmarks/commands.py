"""Times the commands and the pytest plugin at a usual size, and at ten times that."""

import argparse
import asyncio
import json
import sys
import tempfile
from pathlib import Path

import uvloop
from rig import Rig, in_parallel, print_table, run_to_end

sys.path.append(str(Path(__file__).parents[1]))

from tenure.controllers.aws.services.ec2.security_group import SecurityGroup
from tenure.kube.client.apply import apply
from tests.support.aws import SimulatedAws

POOL = {
    "apiVersion": "ipam.cluster.x-k8s.io/v1alpha2",
    "kind": "InClusterIPPool",
    "metadata": {"name": "lan"},
    "spec": {"addresses": ["10.0.0.0/16"], "prefix": 16},
}
CLAIM = {
    "apiVersion": "ipam.cluster.x-k8s.io/v1beta2",
    "kind": "IPAddressClaim",
    "metadata": {"name": "node"},
    "spec": {"poolRef": {"apiGroup": "ipam.cluster.x-k8s.io", "kind": "InClusterIPPool", "name": "lan"}},
}
NO_WAIT = "--time-scale=0.001"
"""The sweep otherwise watches for six minutes before it deletes, however many resources there are."""
TESTS = """
import pytest

@pytest.mark.parametrize("n", range({count}))
def test_a_claim_gets_an_address(n, kube, run_controllers, eventually):
    run_controllers("ipam")
    kube.create({pool}), kube.create({claim})
    eventually(lambda: kube.get("IPAddress.ipam.cluster.x-k8s.io", "node"))
"""


def dev(folder, count):
    claims = [CLAIM | {"metadata": {"name": f"node-{n}"}} for n in range(count)]
    (folder / "claims.yaml").write_text("\n---\n".join(map(json.dumps, [POOL, *claims])))
    ended = run_to_end("tenure", "dev", "ipam", "--once", "--timeout=600", "-f", "claims.yaml", cwd=folder)
    assert ended.status == 0, ended.output
    return {"command": "dev --once", "size": f"{count} claims", **ended.row, "AWS requests": ""}


def tests(folder, count):
    (folder / "test_claims.py").write_text(TESTS.format(count=count, pool=POOL, claim=CLAIM))
    ended = run_to_end("pytest", "-q", cwd=folder)
    assert f"{count} passed" in ended.output, ended.output
    return {"command": "pytest", "size": f"{count} tests", **ended.row, "AWS requests": ""}


async def with_leaks(rig, aws, count):
    """Makes that many security groups. Every tenth then loses its object while no controller runs."""
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    def group(n):
        kind = {"apiVersion": "ec2.services.k8s.aws/v1alpha1", "kind": "SecurityGroup"}
        spec = {"name": f"web-{n}", "description": "web", "vpcID": vpc}
        return apply(rig.client, kind | {"metadata": {"name": f"g{n}"}, "spec": spec}, namespace="default")

    with await rig.start_tenure("aws", *aws.flags, env=aws.environment):
        await in_parallel(group, range(count))
        while not all(
            g.status and g.status.holds("Ready") for g in (await rig.client.list(SecurityGroup)).items
        ):
            await asyncio.sleep(2)
    for each in (await rig.client.list(SecurityGroup)).items[::10]:
        await rig.client.delete(await rig.client.patch(each, {"metadata": {"finalizers": None}}))


async def on_a_fleet(count):
    rows = []
    with SimulatedAws() as aws:
        async with Rig("aws") as rig:
            await with_leaks(rig, aws, count)
            before = len(aws.inventory())
            for command, flags in {
                "resources": [],
                "plan aws": aws.flags,
                "plan aws --delete namespace/default": aws.flags,
                "sweep aws": aws.flags,
                "sweep aws --delete --yes --never-moved": [*aws.flags, NO_WAIT],
            }.items():
                calls, words = (
                    len(aws.calls),
                    [*command.split(), *flags, "--kubeconfig", rig.plane.kubeconfig],
                )
                ended = await asyncio.to_thread(run_to_end, "tenure", *words, env=aws.environment)
                assert ended.output, f"{command} printed nothing"
                row = {"command": command, "size": f"{count} groups", **ended.row}
                rows.append(row | {"AWS requests": len(aws.calls) - calls})
            assert before - len(aws.inventory()) == count // 10, ended.output
    return rows


def main(sizes):
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for size in sizes:
            rows += [dev(Path(name), size), tests(Path(name), size // 20), *uvloop.run(on_a_fleet(size // 5))]
    print_table(sorted(rows, key=lambda row: row["command"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000], help="Multiples of 100.")
    main(parser.parse_args().sizes)
