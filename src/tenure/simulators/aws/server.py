"""The simulator as a whole."""

from __future__ import annotations

import os

from aiohttp import web
from moto.core.base_backend import BackendDict

from tenure.simulators.aws.dynamodb import DynamoDb
from tenure.simulators.aws.ec2 import Ec2Layer
from tenure.simulators.aws.eks import Eks
from tenure.simulators.aws.elbv2 import Elb
from tenure.simulators.aws.events import Events
from tenure.simulators.aws.exchange import Layer, Records
from tenure.simulators.aws.iam import Iam
from tenure.simulators.aws.kms import Kms
from tenure.simulators.aws.rds_clusters import RdsWithClusters
from tenure.simulators.aws.route53 import Route53
from tenure.simulators.aws.s3 import S3Layer
from tenure.simulators.aws.sns import Sns
from tenure.simulators.aws.sqs import Sqs
from tenure.simulators.aws.stores import Ecr, Logs, SecretsManager
from tenure.simulators.aws.tag_index import TagIndex
from tenure.simulators.aws.wire import SERVICES, Call, Reply, ask_moto

_LAYERS: dict[str, type[Layer]] = {"sns": Sns, "eks": Eks, "kms": Kms, "route53": Route53, "elbv2": Elb}
_LAYERS |= {"secretsmanager": SecretsManager, "ecr": Ecr, "logs": Logs, "events": Events}


class Simulator:
    """moto's state is global, so a process has one of these. It takes one request at a time."""

    def __init__(self) -> None:
        # Loading them takes a second for each account and region.
        os.environ.setdefault("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
        self.reset()

    def reset(self) -> None:
        BackendDict.reset()
        self.records = Records()
        self.ec2, self.s3 = Ec2Layer(self.records), S3Layer()
        self.sqs, self.iam = Sqs(self.records), Iam(self.records)
        self.dynamodb, self.rds = DynamoDb(self.records), RdsWithClusters(self.records)
        self.layers: dict[str, Layer] = {name: layer(self.records) for name, layer in _LAYERS.items()}
        self.layers |= {"sqs": self.sqs, "iam": self.iam, "dynamodb": self.dynamodb, "rds": self.rds}
        self.layers["resourcegroupstaggingapi"] = TagIndex(self.records, self.layers)

    def answer(self, call: Call) -> Reply:
        self.records.advance()
        layer = self.layers.get(call.service) or getattr(self, call.service, None)
        return layer.answer(call) if layer else ask_moto(call)

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        """By ID, the tags of what has been created, other than buckets and the seven network kinds."""
        layers = self.ec2.kinds, *self.layers.values()
        self.records.advance()
        return {id: tags for layer in layers for id, tags in layer.resources(account, region).items()}

    async def handle(self, request: web.Request) -> web.Response:
        call = await read_call(request)
        return response(
            self.answer(call) if call else Reply(501, f"only {', '.join(SERVICES)} are simulated".encode())
        )


async def read_call(request: web.Request) -> Call | None:
    return Call.parse(request.method, request.raw_path, request.headers, await request.read())


def response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
