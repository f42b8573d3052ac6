"""Counts the AWS requests that settled security groups cost after a restart, and in each resync.

The controller is a `tenure run aws` process of its own, with its real timers. AWS is simulated in this one.
"""

import argparse
import asyncio
import collections
import functools
import sys
from pathlib import Path

import uvloop
from rig import Rig, in_parallel, print_table

sys.path.append(str(Path(__file__).parents[1]))

from tenure.controllers.aws.services.ec2.security_group import SecurityGroup
from tenure.kube.client.apply import apply
from tests.support.aws import SimulatedAws

RULE = {"ipProtocol": "tcp", "fromPort": 80, "toPort": 80, "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}
AFTER_THE_AUDIT, PERIOD = 40, 60


async def create(rig, aws, count):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    def group(n):
        spec = {"name": f"web-{n}", "description": "web", "vpcID": vpc, "ingressRules": [RULE]}
        kind = {"apiVersion": "ec2.services.k8s.aws/v1alpha1", "kind": "SecurityGroup"}
        return apply(rig.client, kind | {"metadata": {"name": f"g{n}"}, "spec": spec}, namespace="default")

    await in_parallel(group, range(count))
    while not all(g.status and g.status.holds("Ready") for g in (await rig.client.list(SecurityGroup)).items):
        await asyncio.sleep(3)


async def quiet(aws):
    seen = -1
    while seen != (seen := len(aws.calls)):
        await asyncio.sleep(8)


def row(step, calls, times=1):
    counts = collections.Counter(call.operation for call in calls).most_common()
    shown = ", ".join(f"{count / times:g} {operation}" for operation, count in counts)
    return {"step": step, "requests": f"{len(calls) / times:g}", "of which": shown}


async def measure(aws, start):
    """`start` takes further flags, and returns the running controller."""
    ids = sorted(aws.inventory())
    aws.ec2.create_tags(Resources=ids[-1:], Tags=[{"Key": "stray", "Value": "1"}])
    del aws.calls[:]
    with await start():
        await asyncio.sleep(AFTER_THE_AUDIT)
        await quiet(aws)
    rows = [row("restart, one stray tag", aws.calls)]
    assert "stray" not in aws.inventory()[ids[-1]]
    with await start(f"--reconcile-default-resync-seconds={PERIOD}"):
        await asyncio.sleep(AFTER_THE_AUDIT)
        del aws.calls[:]
        await asyncio.sleep(2 * PERIOD)
        return [*rows, row("resync", aws.calls, 2)]


async def main(count):
    with SimulatedAws() as aws:
        async with Rig("aws") as rig:
            start = functools.partial(rig.start_tenure, "aws", *aws.flags, env=aws.environment)
            with await start():
                await create(rig, aws, count)
            print_table([row("create", aws.calls), *await measure(aws, start)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=200)
    uvloop.run(main(parser.parse_args().groups))
