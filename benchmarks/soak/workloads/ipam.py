"""Claims on an in-cluster pool, on a real NetBox and on the simulated Infoblox grid."""

import asyncio
import itertools

from benchmarks.soak.workloads.workload import Workload, http_faults, markers_in
from tenure.local import ScratchDir
from tenure.testing.faults import Faults
from tests.support.metal3 import manifest
from tests.support.netbox.server import running_netbox
from tests.support.wapi import VERSION, Wapi, addresses_of

GROUP = "ipam.cluster.x-k8s.io"


async def address_census(namespace, *, outside=False):
    """An outside provider frees an address before the IPAddress of its deleting claim goes."""
    addresses = await namespace.list(GROUP, "IPAddress")
    claims = await namespace.list(GROUP, "IPAddressClaim")
    living = {claim["metadata"]["name"] for claim in claims if "deletionTimestamp" not in claim["metadata"]}
    named = [(obj["metadata"]["name"], obj["metadata"]["uid"], obj["spec"]["address"]) for obj in addresses]
    return {
        f"IPAddress {name} ({uid})": [f"given out {address}"] if name in living or not outside else []
        for name, uid, address in named
    }


def secret(name, **data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


class Claims(Workload):
    """The pools are small, so that an address is soon wanted again."""

    target = "ipam"
    pool: tuple[str, str]

    def life(self, name):
        pool = {"apiGroup": self.pool[0], "kind": self.pool[1], "name": "lan"}
        return [manifest(f"{GROUP}/v1beta2", "IPAddressClaim", name, {"poolRef": pool})]


class InCluster(Claims):
    name, lanes, pool = "incluster", 8, (GROUP, "InClusterIPPool")

    def fixtures(self):
        spec = {"addresses": ["10.0.0.10-10.0.0.17"], "prefix": 24}
        return [manifest(f"{GROUP}/v1alpha2", "InClusterIPPool", "lan", spec)]

    async def census(self):
        return await address_census(self.namespace)


class NetBox(Claims):
    name, lanes, pause, pool = "netbox", 3, 1, ("ipam.tenure.dev", "NetBoxIPPool")
    can_clone = True

    def start(self, stack):
        self._netbox, self._front = stack.enter_context(running_netbox()), Faults()
        self._port = stack.enter_context(self._front.relay(self._netbox.url))
        self._netbox.call("POST", "ipam/prefixes/", {"prefix": "10.1.0.0/27"})
        self._netbox.call("POST", "ipam/ip-addresses/", {"address": "10.1.0.1/27"})
        self._spare = itertools.cycle(range(1, 255))

    def fixtures(self):
        spec = {"credentialsSecretRef": {"name": "netbox"}, "subnets": [{"cidr": "10.1.0.0/27"}]}
        return [
            secret("netbox", url=f"http://127.0.0.1:{self._port}", token=self._netbox.token),
            manifest("ipam.tenure.dev/v1alpha1", "NetBoxIPPool", "lan", spec),
        ]

    async def census(self):
        page = await asyncio.to_thread(self._netbox.call, "GET", "ipam/ip-addresses/?brief=1&limit=1000")
        return await address_census(self.namespace, outside=True) | {
            f"{record['address']} (#{record['id']})": [record["address"], *markers_in(record["description"])]
            for record in page["results"]
        }

    def clone(self, ids):
        """NetBox's Clone button keeps the description, and asks for another address."""
        [number] = [id.partition("#")[2][:-1] for id in ids if "#" in id]
        description = self._netbox.call("GET", f"ipam/ip-addresses/{number}/")["description"]
        body = {"address": f"10.1.1.{next(self._spare)}/24", "description": description}
        made = self._netbox.call("POST", "ipam/ip-addresses/", body)
        path = f"ipam/ip-addresses/{made['id']}/"
        return f"{made['address']} (#{made['id']})", lambda: self._netbox.call("DELETE", path)

    def faults(self):
        return http_faults(self._front)


class Infoblox(Claims):
    name, lanes, pause, pool = "infoblox", 4, 1, (GROUP, "InfobloxIPPool")
    environment = (("NAMESPACE", name),)
    can_clone = True

    def start(self, stack):
        self._wapi = stack.enter_context(Wapi(stack.enter_context(ScratchDir())).running())
        self._wapi.grid.add_network("10.2.0.0/27")
        self._wapi.grid.add_host("stranger", "10.2.0.1")
        self._wapi.grid.add_network("10.2.1.0/24")
        self._spare = itertools.cycle(range(1, 255))

    def fixtures(self):
        instance = {
            "host": "127.0.0.1",
            "port": str(self._wapi.port),
            "wapiVersion": VERSION,
            "credentialsSecretRef": {"name": "grid"},
            "customCAPath": str(self._wapi.ca_path),
        }
        pool = {"instance": {"name": "grid"}, "subnets": [{"cidr": "10.2.0.0/27", "gateway": "10.2.0.30"}]}
        return [
            secret("grid", username=self._wapi.username, password=self._wapi.password),
            manifest(f"{GROUP}/v1alpha1", "InfobloxInstance", "grid", instance),
            manifest(f"{GROUP}/v1alpha1", "InfobloxIPPool", "lan", pool),
        ]

    async def census(self):
        with self._wapi.grid.lock:
            # Each claim has a host record of its own, so a second address on one is a duplicate.
            held = {
                f"{address} of {host['name']} ({key})": [address, host["name"]]
                for key, host in self._wapi.grid.hosts.items()
                for address in addresses_of(host)
            }
        return await address_census(self.namespace, outside=True) | held

    def clone(self, ids):
        grid, address = self._wapi.grid, f"10.2.1.{next(self._spare)}"
        with grid.lock:
            [host] = [host for key, host in grid.hosts.items() if any(f"({key})" in id for id in ids)]
            grid.add_host(name := f"copy-of-{host['name']}", address, comment=host["comment"])
            [key] = [key for key, each in grid.hosts.items() if each["name"] == name]

        def remove():
            with grid.lock:
                del grid.hosts[key]

        return f"{address} of {name} ({key})", remove

    def faults(self):
        return http_faults(self._wapi.faults)
