"""`python -m tenure.explorer.aws_server PORT`: the AWS simulator, and what the explorer asks of it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from aiohttp import web

from tenure.simulators.aws.serving import forget_users_profile


def _backends(service: str) -> list[Any]:
    """Those of the accounts and regions that have been used. Making one is slow."""
    from moto.ec2.models import ec2_backends
    from moto.s3.models import s3_backends

    accounts: Any = {"ec2": ec2_backends, "s3": s3_backends}[service]
    return [backend for regions in dict.values(accounts) for backend in dict.values(regions)]


def _requested(ec2: Any) -> Iterator[str]:
    """The EC2 resources that came neither with the account nor with a VPC."""
    yield from (id for id, vpc in ec2.vpcs.items() if vpc is not ec2.default_vpc)
    subnets = (subnet for zone in ec2.subnets.values() for subnet in zone.values())
    yield from (subnet.id for subnet in subnets if subnet.default_for_az not in (True, "true"))
    yield from (id for vpc in ec2.groups.values() for id, group in vpc.items() if group.name != "default")
    yield from ec2.internet_gateways
    yield from (id for id, table in ec2.route_tables.items() if not table.main_association_id)
    yield from (address.allocation_id for address in ec2.addresses)
    yield from (id for id, gateway in ec2.nat_gateways.items() if gateway.state != "deleted")


def inventory(simulator: Any) -> dict[str, object]:
    """By ID, each bucket's versioning, and the tags of every other resource."""
    from moto.core.models import DEFAULT_ACCOUNT_ID

    buckets = {name: bucket for s3 in _backends("s3") for name, bucket in s3.buckets.items()}
    found: dict[str, object] = {name: {"versioning": b.versioning_status} for name, b in buckets.items()}
    found |= simulator.resources(DEFAULT_ACCOUNT_ID, "us-west-2")
    return found | {id: ec2.tags.get(id, {}) for ec2 in _backends("ec2") for id in _requested(ec2)}


def make_vpc() -> str:
    from moto.core.models import DEFAULT_ACCOUNT_ID
    from moto.ec2.models import ec2_backends

    return str(ec2_backends[DEFAULT_ACCOUNT_ID]["us-west-2"].create_vpc("10.0.0.0/16").id)


def clone(id: str) -> None:
    """Makes a VPC or a gateway with the same tags. A clone inside our VPC would rightly keep that."""
    for ec2 in _backends("ec2"):
        if id in ec2.vpcs or id in ec2.internet_gateways:
            made = ec2.create_vpc("10.0.0.0/16") if id in ec2.vpcs else ec2.create_internet_gateway()
            ec2.create_tags([made.id], dict(ec2.tags.get(id, {})))


def serve(port: int) -> None:
    forget_users_profile()
    from tenure.simulators.aws.server import Simulator

    simulator = Simulator()
    actions: dict[str, Callable[..., object]]
    actions = {"make-vpc": make_vpc, "clone": clone, "reset": simulator.reset}
    actions["inventory"] = lambda: inventory(simulator)

    async def administer(request: web.Request) -> web.Response:
        return web.json_response(actions[request.match_info["action"]](**request.query))

    app = web.Application(client_max_size=1 << 28)
    app.add_routes([web.post("/-/{action}", administer), web.route("*", "/{path:.*}", simulator.handle)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
