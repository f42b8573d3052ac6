"""Imports growing numbers of queues and security groups, to show how time and memory grow.

`tenure import` is a process of its own, with default settings. AWS is simulated in this one.
"""

import argparse
import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import uvloop
from rig import Rig, peak_memory, print_table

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
    command = [sys.executable, "-m", "tenure", "import", "aws", *aws.flags, "--kubeconfig", kubeconfig]
    command += ["--services=Queue,SecurityGroup", "--tag=app=shop"]
    calls, began, simulator = len(aws.calls), time.monotonic(), time.process_time()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, stdout=output, env=os.environ | aws.environment)
        # The peak in `usage` would be this process's, which the child has until it runs its program.
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            with contextlib.suppress(TypeError, OSError, psutil.Error):  # It has just ended.
                peak = peak_memory(child.pid)
            time.sleep(0.01)
        _, status, usage = ended
        output.seek(0)
        assert status == 0 and output.read().count(b"\nkind: ") == count
    return {
        "resources": count,
        "CPU": f"{usage.ru_utime + usage.ru_stime:.1f} s",
        "peak memory": f"{peak >> 20} MiB",
        "AWS requests": len(aws.calls) - calls,
        "time": f"{time.monotonic() - began:.1f} s",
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
