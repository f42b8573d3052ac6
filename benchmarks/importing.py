"""Imports growing numbers of queues and security groups, to show how time and memory grow.

`tenure import` is a process of its own, with default settings. AWS is simulated in this one.
"""

import argparse
import asyncio
import sys
import time
from pathlib import Path

import uvloop
from rig import Rig, print_table, run_to_end

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.aws import SimulatedAws


def add(aws, vpc, numbers, previous):
    """A queue and a group for each number. Each group allows the one before, so references form a chain."""
    for n in numbers:
        aws.client("sqs").create_queue(QueueName=f"Jobs_{n}", tags={"app": "shop"})
        tags = [{"ResourceType": "security-group", "Tags": [{"Key": "app", "Value": "shop"}]}]
        made = aws.ec2.create_security_group(
            GroupName=f"Tier {n}", Description="a", VpcId=vpc, TagSpecifications=tags
        )
        rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80}
        rule["UserIdGroupPairs"] = [{"GroupId": previous or made["GroupId"]}]
        aws.ec2.authorize_security_group_ingress(GroupId=made["GroupId"], IpPermissions=[rule])
        previous = made["GroupId"]
    return previous


def measure(aws, kubeconfig, count):
    command = ["tenure", "import", "aws", *aws.flags, "--kubeconfig", kubeconfig]
    calls, simulator = len(aws.calls), time.process_time()
    ended = run_to_end(*command, "--services=Queue,SecurityGroup", "--tag=app=shop", env=aws.environment)
    assert ended.status == 0 and ended.output.count("\nkind: ") == count
    return {
        "resources": count,
        **ended.row,
        "AWS requests": len(aws.calls) - calls,
        "simulator's CPU": f"{time.process_time() - simulator:.1f} s",
    }


async def main(counts):
    with SimulatedAws() as aws:
        async with Rig("aws") as rig:
            vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
            rows, made, previous = [], 0, None
            for count in sorted(counts):
                previous = await asyncio.to_thread(add, aws, vpc, range(made, count // 2), previous)
                made = count // 2
                rows.append(await asyncio.to_thread(measure, aws, str(rig.plane.kubeconfig), 2 * made))
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--resources", type=int, nargs="+", default=[2, 500, 1000, 2000], help="Half are queues."
    )
    uvloop.run(main(parser.parse_args().resources))
