"""An empty simulated AWS account for each plan of an exploration.

moto's state is global, so each account is a process. That also puts moto on another core than the controller.
"""

import atexit
import contextlib
import json
import sys
import urllib.request

from aiohttp import web

from tenure.controllers.aws.simulator.__main__ import forget_users_profile
from tenure.local.services import local_service

_idle = []
_running = contextlib.ExitStack()
atexit.register(_running.close)


class Account:
    def __init__(self):
        self.url = _running.enter_context(
            local_service("moto", lambda port: [sys.executable, __file__, str(port)])
        )

    def inventory(self):
        """By ID, the tags of each EC2 resource that was made on request, and each bucket's versioning."""
        return self._ask("inventory")

    def make_vpc(self):
        return self._ask("make-vpc")

    def clone(self, id):
        """Makes a VPC or a gateway with the same tags. A clone inside our VPC would rightly keep that."""
        self._ask(f"clone?id={id}")

    def reset(self):
        self._ask("reset")

    def _ask(self, what):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/-/{what}", data=b"", timeout=60) as reply:
            return json.load(reply)


@contextlib.contextmanager
def empty_account():
    try:
        account = _idle.pop()
    except IndexError:
        account = Account()
    account.reset()
    yield account
    _idle.append(account)


def _serve(port):
    forget_users_profile()
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.ec2.models import ec2_backends
    from moto.s3.models import s3_backends

    from tenure.controllers.aws.simulator.server import Simulator

    simulator = Simulator()

    def inventory():
        ec2, s3 = ec2_backends[DEFAULT_ACCOUNT_ID]["us-west-2"], s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        ids = [
            *ec2.vpcs,
            *(id for zone in ec2.subnets.values() for id in zone),
            *(id for vpc in ec2.groups.values() for id, group in vpc.items() if group.name != "default"),
            *ec2.internet_gateways,
            *(id for id, table in ec2.route_tables.items() if not table.main_association_id),
            *(address.allocation_id for address in ec2.addresses),
            *(id for id, gateway in ec2.nat_gateways.items() if gateway.state != "deleted"),
        ]
        buckets = {name: {"versioning": bucket.versioning_status} for name, bucket in s3.buckets.items()}
        return {id: ec2.tags.get(id, {}) for id in ids} | buckets

    def make_vpc():
        return ec2_backends[DEFAULT_ACCOUNT_ID]["us-west-2"].create_vpc("10.0.0.0/16").id

    def clone(id):
        ec2 = ec2_backends[DEFAULT_ACCOUNT_ID]["us-west-2"]
        make = {"vpc": make_vpc, "igw": lambda: ec2.create_internet_gateway().id}.get(id.partition("-")[0])
        if make:
            ec2.create_tags([make()], dict(ec2.tags.get(id, {})))

    async def administer(request):
        actions = {"inventory": inventory, "make-vpc": make_vpc, "clone": clone, "reset": simulator.reset}
        return web.json_response(actions[request.match_info["action"]](**request.query))

    app = web.Application()
    app.add_routes([web.post("/-/{action}", administer), web.route("*", "/{path:.*}", simulator.handle)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
