"""Machines whose data is rendered with an address from an in-cluster pool. The cluster is the provider."""

from benchmarks.soak.workloads.ipam import GROUP, address_census
from benchmarks.soak.workloads.workload import Workload
from tests.support import metal3


class Metal3(Workload):
    name, target, needs, lanes, pause = "metal3", "metal3", ("ipam",), 4, 1
    flags = ("--data-only",)

    def fixtures(self):
        return [metal3.cluster(), metal3.pool(), metal3.template()]

    def life(self, name):
        return [*metal3.machine(name), metal3.claim(name)]

    async def is_ready(self, obj):
        if obj["kind"] != "Metal3DataClaim":
            return True
        name = f"{obj['metadata']['name']}-metadata"
        return bool(
            await self.namespace.get({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}})
        )

    async def census(self):
        census = await address_census(self.namespace)
        for data in await self.namespace.list(metal3.INFRA, "Metal3Data"):
            census[f"Metal3Data {data['metadata']['name']}"] = [f"claim {data['spec']['claim']['name']}"]
        for group, kind in ((GROUP, "IPAddressClaim"), ("", "Secret")):
            census |= {
                f"{kind} {obj['metadata']['name']}": [] for obj in await self.namespace.list(group, kind)
            }
        return census
