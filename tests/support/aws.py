"""Simulated AWS on loopback, with faults by operation. It needs no pytest:

    with SimulatedAws() as aws:
        aws.lose_reply("CreateVpc")
        ...  # tenure run aws *aws.flags, with aws.environment; or aws.controllers() in this process
        print(aws.inventory())

Faults strike only the controller's requests, and only those are in `calls`, with their times in `arrivals`.
"""

import asyncio
import contextlib
import dataclasses
import functools
import os
import re
import threading
import time

import botocore.config
import botocore.session

from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.models.catalog import sdk_name
from tenure.controllers.aws.models.shapes import to_request
from tenure.controllers.aws.models.tags import from_pairs, marker_in
from tenure.controllers.aws.target import build, drivers_of, simulated
from tenure.simulators.aws.server import Simulator, read_call, response
from tenure.simulators.aws.wire import PROTOCOLS, Reply, error
from tenure.testing import eventually
from tenure.testing.faults import Faults

REGION = "us-west-2"
ACCOUNT = "123456789012"

_OBSERVER = "the-observer"


@dataclasses.dataclass
class Fault:
    """In force until it is lifted, or has struck `times` requests."""

    operation: str
    times: int | None
    act: object
    struck: int = 0
    finished: int = 0
    lifted: threading.Event = dataclasses.field(default_factory=threading.Event)

    def lift(self):
        self.lifted.set()

    def strikes(self, call):
        return call.operation == self.operation and not self.lifted.is_set() and self.struck != self.times


class SimulatedAws:
    def __enter__(self):
        self.simulator, self.calls, self._faults, self._clients = Simulator(), [], [], {}
        self.arrivals = []
        self._lock = threading.Lock()
        self._stack = contextlib.ExitStack()
        self.url = f"http://127.0.0.1:{self._stack.enter_context(Faults().serve(self._handle))}"
        self.flags = [
            f"--aws-region={REGION}",
            f"--aws-endpoint-url={self.url}",
            "--allow-unsafe-aws-endpoint-urls",
            "--aws-endpoint-use-path-style",
        ]
        self.environment = {
            "AWS_ACCESS_KEY_ID": "simulated",
            "AWS_SECRET_ACCESS_KEY": "simulated",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return self

    def __exit__(self, *_):
        self._stack.close()

    def reset(self):
        self.lift_all()
        # A request that was held must not take effect in the new state.
        eventually(lambda: all(fault.finished == fault.struck for fault in self._faults))
        with self._lock:
            self.simulator.reset()
            self.calls.clear()
            self.arrivals.clear()
            self._faults.clear()
            self._clients = {key: client for key, client in self._clients.items() if key[2] == ACCOUNT}

    def lift_all(self):
        for fault in self._faults:
            fault.lift()

    def controllers(self, **options):
        return build(simulated(Options(**{"aws_region": REGION, **options}), self.url))

    def client(self, service, region=REGION, account=ACCOUNT):
        key = service, region, account
        if key not in self._clients:
            keys = {"AccessKeyId": "simulated", "SecretAccessKey": "simulated"}
            if account != ACCOUNT:
                role = f"arn:aws:iam::{account}:role/observer"
                keys = self.client("sts").assume_role(RoleArn=role, RoleSessionName="observer")["Credentials"]
            config = botocore.config.Config(
                user_agent=_OBSERVER,
                retries={"total_max_attempts": 1},
                s3={"addressing_style": "path"},
                proxies={},
            )
            self._clients[key] = _session().create_client(
                service,
                region,
                endpoint_url=self.url,
                aws_access_key_id=keys["AccessKeyId"],
                aws_secret_access_key=keys["SecretAccessKey"],
                config=config,
            )
        return self._clients[key]

    @property
    def ec2(self):
        return self.client("ec2")

    @property
    def s3(self):
        return self.client("s3")

    def inventory(self, region=REGION, account=ACCOUNT):
        """The tags of each resource that has any, by ID. Those that an account comes with have none."""
        found, s3 = {}, self.client("s3", region, account)
        for driver in drivers_of(()):
            if driver.service == "ec2":
                operation, key = driver.describe
                describe = getattr(self.client("ec2", region, account), botocore.xform_name(operation))
                items = [
                    item for item in describe()[key] if item.get("Tags") and item.get("State") != "deleted"
                ]
                found |= {item[driver.id_key]: from_pairs(item["Tags"]) for item in items}
        for bucket in s3.list_buckets()["Buckets"]:
            found[bucket["Name"]] = {}
            with contextlib.suppress(s3.exceptions.ClientError):
                found[bucket["Name"]] = from_pairs(s3.get_bucket_tagging(Bucket=bucket["Name"])["TagSet"])
        with self._lock:
            return found | self.simulator.resources(account, region)

    def show(self, key, **fields):
        """Puts fields into the description of the resource with this EC2 ID or ARN, such as a state."""
        with self._lock:
            self.simulator.records.advance()
            self.simulator.records.shown[key].update(fields)

    def strip_tags(self, id):
        """As ACK does with tags that a spec lacks."""
        keys, name = list(self.inventory()[id]), id.partition(":")[0]
        arn = f"arn:aws:{{}}:{REGION}:{ACCOUNT}:{{}}{name}".format
        if id.startswith("http"):
            self.client("sqs").untag_queue(QueueUrl=id, TagKeys=keys)
        elif id.startswith("arn:"):
            self.client("iam").untag_policy(PolicyArn=id, TagKeys=keys)
        elif ":AROA" in id:
            self.client("iam").untag_role(RoleName=name, TagKeys=keys)
        elif ":db-" in id:
            self.client("rds").remove_tags_from_resource(ResourceName=arn("rds", "db:"), TagKeys=keys)
        elif ":" in id:
            self.client("dynamodb").untag_resource(ResourceArn=arn("dynamodb", "table/"), TagKeys=keys)
        elif id in [bucket["Name"] for bucket in self.s3.list_buckets()["Buckets"]]:
            self.s3.delete_bucket_tagging(Bucket=id)
        elif id in self.simulator.rds.resources(ACCOUNT, REGION):
            self.client("rds").remove_tags_from_resource(ResourceName=arn("rds", "subgrp:"), TagKeys=keys)
        else:
            self.ec2.delete_tags(Resources=[id], Tags=[{"Key": key} for key in keys])

    def untag(self, driver, id, arn):
        """As `strip_tags`, for a kind that declares its tag calls."""
        keys, client = list(self.inventory()[id]), self.client(sdk_name(driver.service))
        if driver.service == "route53":
            id = id.rpartition("/")[2]
            client.change_tags_for_resource(ResourceType=driver.tagged_as, ResourceId=id, RemoveTagKeys=keys)
            return
        _, operation, target, _ = driver.tag_calls
        value = id.partition(":")[0] if target in driver.id_keys else [arn] if target.endswith("s") else arn
        shape = client.meta.service_model.operation_model(operation).input_shape
        getattr(client, botocore.xform_name(operation))(**to_request({target: value, "TagKeys": keys}, shape))

    def marked(self, **where):
        """The marker of each resource that has one, by ID."""
        return {id: marker for id, tags in self.inventory(**where).items() if (marker := marker_in(tags))}

    def associated(self, table):
        """The subnets and gateways that use the route table."""
        [found] = self.ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"]
        live = [each for each in found["Associations"] if each["AssociationState"]["State"] == "associated"]
        return [each.get("SubnetId") or each["GatewayId"] for each in live]

    def sent(self, operation):
        return [call for call in self.calls if call.operation == operation]

    @property
    def writes(self):
        reads = ("Get", "List", "Describe", "Scan", "AssumeRole")
        return [
            call.operation
            for call in self.calls
            if not (call.operation.startswith(reads) or "DryRun" in call.parameters)
        ]

    def fail(self, operation, code, status=400, *, message="as the test asked", times=None):
        """Answers with an error, and changes nothing."""

        async def act(fault, call, request):
            return error(call, code, message, status)

        return self._add(operation, times, act)

    def rewrite(self, operation, pattern, replacement, *, times=None):
        """Carries the request out, and changes the reply: a stale read, or a state that moto lacks."""

        async def act(fault, call, request):
            reply = self._answer(call)
            return dataclasses.replace(reply, body=re.sub(pattern, replacement, reply.body.decode()).encode())

        return self._add(operation, times, act)

    def ignore(self, operation, body="", *, times=None):
        """Answers with success, and changes nothing. A `body` of None is the emptiest that the SDK reads."""

        async def act(fault, call, request):
            empty = "{}" if PROTOCOLS[call.service].endswith("json") else f"<R><{operation}Result/></R>"
            return Reply(200, (empty if body is None else body).encode())

        return self._add(operation, times, act)

    def lose_reply(self, operation, *, times=1):
        """Carries the request out, then cuts the connection."""

        async def act(fault, call, request):
            reply = self._answer(call)
            request.transport.abort()
            return reply

        return self._add(operation, times, act)

    def hold(self, operation, *, times=1):
        """Carries the request out only when the fault is lifted, even if its sender is gone."""

        async def act(fault, call, request):
            await _until(fault.lifted)
            return self._answer(call)

        return self._add(operation, times, act)

    def hold_reply(self, operation, *, times=1):
        """Carries the request out, and keeps the reply until the fault is lifted."""

        async def act(fault, call, request):
            reply = self._answer(call)
            await _until(fault.lifted)
            return reply

        return self._add(operation, times, act)

    def _add(self, operation, times, act):
        self._faults.append(fault := Fault(operation, times, act))
        return fault

    def _answer(self, call):
        with self._lock:
            return self.simulator.answer(call)

    async def _handle(self, request):
        call = await read_call(request)
        if not request.headers.get("User-Agent", "").startswith(_OBSERVER):
            self.calls.append(call)
            self.arrivals.append(time.monotonic())
            if fault := next((fault for fault in self._faults if fault.strikes(call)), None):
                fault.struck += 1
                try:
                    return response(await fault.act(fault, call, request))
                finally:
                    fault.finished += 1
        return response(self._answer(call))


async def _until(event):
    while not event.is_set():
        await asyncio.sleep(0.01)


@functools.cache
def _session():
    nowhere = (None, None, os.devnull, None)
    return botocore.session.Session(
        {"profile": (None, None, None, None), "config_file": nowhere, "credentials_file": nowhere}
    )
