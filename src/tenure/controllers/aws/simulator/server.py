"""The simulator as a whole."""

from __future__ import annotations

import os

from aiohttp import web
from moto.core.base_backend import BackendDict

from tenure.controllers.aws.simulator.ec2 import Ec2Layer
from tenure.controllers.aws.simulator.s3 import S3Layer
from tenure.controllers.aws.simulator.wire import Call, Reply, ask_moto


class Simulator:
    """moto's state is global, so a process has one of these. It takes one request at a time."""

    def __init__(self) -> None:
        # Loading them takes a second for each account and region.
        os.environ.setdefault("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
        self.reset()

    def reset(self) -> None:
        BackendDict.reset()
        self.ec2, self.s3 = Ec2Layer(), S3Layer()

    def answer(self, call: Call) -> Reply:
        return {"ec2": self.ec2.answer, "s3": self.s3.answer}.get(call.service, ask_moto)(call)

    async def handle(self, request: web.Request) -> web.Response:
        call = await read_call(request)
        return response(self.answer(call) if call else Reply(501, b"only EC2, S3 and STS are simulated"))


async def read_call(request: web.Request) -> Call | None:
    return Call.parse(request.method, request.raw_path, request.headers, await request.read())


def response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
