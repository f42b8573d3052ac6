"""A real NetBox, with a prefix for each plan: two claims take addresses, and one gives its address back."""

import atexit
import contextlib
import functools
import itertools

from tenure.explorer import Apply, CloningProvider, Controllers, Delete, Scenario, Wait
from tests.support.claims import RETAIN_B, addresses_differ, claim
from tests.support.netbox.server import running_netbox

MANIFESTS = """
apiVersion: v1
kind: Secret
metadata: {name: netbox}
stringData: {url: $provider, token: $token}
---
apiVersion: ipam.tenure.dev/v1alpha1
kind: NetBoxIPPool
metadata: {name: lan}
spec:
  credentialsSecretRef: {name: netbox}
  subnets: [{cidr: $network.0/24}]
"""
NETWORKS = itertools.product(range(64, 128), range(256))


def scenario_on(server):
    """`server` gives the running NetBox."""

    @contextlib.contextmanager
    def prefix(namespace):
        netbox, network = server(), "100.{}.{}".format(*next(NETWORKS))
        netbox.call("POST", "ipam/prefixes/", {"prefix": f"{network}.0/24"})
        netbox.call(
            "POST", "ipam/ip-addresses/", {"address": f"{network}.1/24", "description": "a stranger's"}
        )

        def addresses():
            found = netbox.call("GET", f"ipam/ip-addresses/?parent={network}.0/24&brief=1")["results"]
            return {f"{record['address']} (#{record['id']})": record["description"] for record in found}

        def clone(id):
            """NetBox's Clone button keeps the description, and asks for another address."""
            body = {"address": f"{network}.{next(hosts)}/24", "description": addresses()[id]}
            netbox.call("POST", "ipam/ip-addresses/", body)

        hosts, variables = itertools.count(200), {"token": netbox.token, "network": network}
        yield CloningProvider(url=netbox.url, resources=addresses, variables=variables, clone=clone)

    return Scenario(
        subject=Controllers("tenure.controllers.ipam.netbox.controllers"),
        provider=prefix,
        invariants=[addresses_differ],
        patience=15,
        steps=[
            Apply(MANIFESTS),
            claim("a", "NetBoxIPPool", "ipam.tenure.dev"),
            claim("b", "NetBoxIPPool", "ipam.tenure.dev"),
            Wait("IPAddressClaim", "a"),
            Wait("IPAddressClaim", "b"),
            Delete("IPAddressClaim", "a"),
            RETAIN_B,
        ],
    )


@functools.cache
def started_netbox():
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running_netbox())


scenario = scenario_on(started_netbox)
