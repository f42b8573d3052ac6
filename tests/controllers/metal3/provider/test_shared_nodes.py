"""The machines of a cluster share one list of its Nodes, which may be older than their own writes."""

import asyncio

from tenure.controllers.metal3.neighbours.workload import HOSTNAME_LABEL, SharedNodes, Workload
from tenure.testing.kube import Kube


class CountingSender:
    def __init__(self, kube):
        self.kube, self.patches = kube, 0

    async def request(self, method, path, body=None, **_):
        if method == "GET":
            return self.kube.request(method, path)
        self.patches += 1
        return self.kube.patch("Node", path.rpartition("/")[2], body)


def test_a_node_is_patched_once_though_the_list_does_not_show_its_id_yet(workload_plane):
    kube = Kube(workload_plane)
    sender, shared = CountingSender(kube), SharedNodes()
    metadata = {"name": "once", "labels": {HOSTNAME_LABEL: "once"}}
    kube.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})

    async def name_it():
        workload = Workload(sender, "kubeconfig")
        [node] = (await shared.table(workload)).labelled(HOSTNAME_LABEL, "once")
        for _ in range(3):
            await shared.name(workload, node, "metal3://once")

    asyncio.run(name_it())
    assert (kube.get("Node", "once")["spec"]["providerID"], sender.patches) == ("metal3://once", 1)
