"""The example network and a bucket, on simulated AWS."""

import asyncio
import collections
from pathlib import Path

import yaml

from benchmarks.soak.workloads.workload import Workload, markers_in
from tests.support.aws import SimulatedAws
from tests.support.metal3 import manifest

_NETWORK = list(yaml.safe_load_all((Path(__file__).parents[3] / "examples/aws/network.yaml").read_text()))
_NOUNS = ("Vpc", "Subnet", "InternetGateway", "RouteTable", "NatGateway", "SecurityGroup", "Bucket")
_WRITES = [verb + noun for verb in ("Create", "Delete") for noun in _NOUNS]
_WRITES += [
    "AllocateAddress",
    "ReleaseAddress",
    "AttachInternetGateway",
    "AssociateRouteTable",
    "CreateRoute",
]
_READS = [*(f"Describe{noun}s" for noun in _NOUNS[:-1]), "DescribeAddresses", "ListBuckets"]


class Aws(Workload):
    name, target, lanes, pause = "aws", "aws", 4, 2
    can_clone = True

    def start(self, stack):
        self._aws = aws = stack.enter_context(SimulatedAws())
        aws.calls = aws.arrivals = collections.deque(maxlen=0)
        aws.simulator.ec2.nat_seconds = 3
        self.flags, self.environment = aws.flags, aws.environment.items()
        tags = [{"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": "stranger"}]}]
        aws.ec2.create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)

    def life(self, name):
        spec = {"name": name, "versioning": {"status": "Enabled"}}
        return [manifest("s3.services.k8s.aws/v1alpha1", "Bucket", name, spec), *_renamed(_NETWORK, name)]

    async def census(self):
        inventory = await asyncio.to_thread(self._aws.inventory)
        return {id: markers_in(*tags.values()) for id, tags in inventory.items()}

    def clone(self, ids):
        ec2 = self._aws.ec2
        [vpc] = ec2.describe_vpcs(VpcIds=[id for id in ids if id.startswith("vpc-")])["Vpcs"]
        tags = [{"ResourceType": "vpc", "Tags": vpc["Tags"]}]
        id = ec2.create_vpc(CidrBlock=vpc["CidrBlock"], TagSpecifications=tags)["Vpc"]["VpcId"]
        return id, lambda: ec2.delete_vpc(VpcId=id)

    def faults(self):
        aws = self._aws
        return {
            "503": lambda: [aws.fail(name, "Unavailable", 503) for name in (*_READS, *_WRITES)],
            "writes land late": lambda: [aws.hold(name, times=None) for name in _WRITES],
            "replies lost": lambda: [aws.lose_reply(name, times=None) for name in _WRITES],
        }


def _renamed(data, life):
    if isinstance(data, list):
        return [_renamed(each, life) for each in data]
    if isinstance(data, dict):
        return {key: f"{life}-{v}" if key == "name" else _renamed(v, life) for key, v in data.items()}
    return data
