"""Metal3 machines on simulated hosts: one with data and an address, and two that compete for one host.

The provider is the workload cluster. A host has a Node there for as long as it is provisioned, so a Node that
goes or stays shows a host that was wiped or leaked.
"""

import atexit
import contextlib
import functools
import json
import ssl
import threading

from tenure.controllers.metal3.simulator.hosts import simulated_hosts
from tenure.explorer import Apply, Change, Controllers, Delete, Given, Provider, Scenario, Wait
from tenure.local import ControlPlane
from tenure.testing.kube import Kube
from tests.support import bare_metal, metal3

MACHINE = "Metal3Machine"
_starting = threading.Lock()


@functools.cache
def _workload_plane():
    plane = ControlPlane(controller_manager=False)
    plane.start()
    atexit.register(plane.stop)
    return plane


@contextlib.contextmanager
def workload_cluster(namespace):
    with _starting:
        plane = _workload_plane()

    def nodes():
        listed = (node["metadata"] for node in Kube(plane).list("Node"))
        return {node["uid"]: node["name"] for node in listed if node["name"].startswith(f"{namespace}.")}

    tls = ssl.create_default_context(cafile=plane.ca_file)
    yield Provider(url=plane.server, tls=tls, resources=nodes, variables={"token": plane.token})


KUBECONFIG = {
    "clusters": [{"name": "c", "cluster": {"server": "$provider", "insecure-skip-tls-verify": True}}],
    "users": [{"name": "c", "user": {"token": "$token"}}],
    "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
    "current-context": "c",
}


def owned_by(kind, name):
    return {"ownerReferences": [{"apiVersion": f"{metal3.CAPI}/v1beta2", "kind": kind, "name": name}]}


def site(*machines, hosts):
    return [
        Given(bare_metal.cluster()),
        Change("Cluster", "c", bare_metal.PROVISIONED, status=True),
        Given(bare_metal.metal3_cluster(**owned_by("Cluster", "c"))),
        Given(bare_metal.secret("c-kubeconfig", value=json.dumps(KUBECONFIG))),
        *(Given(bare_metal.host(name)) for name in hosts),
        *(Given(bare_metal.machine(name)) for name in machines),
    ]


def machine(name, spec=None):
    return Apply(bare_metal.metal3_machine(name, spec, **owned_by("Machine", name)))


def of_kind(state, wanted):
    return {name: obj for (kind, name), obj in state.objects.items() if kind == wanted}


def consumers(state):
    named = {name: host["spec"].get("consumerRef") for name, host in of_kind(state, "BareMetalHost").items()}
    return {host: ref["name"] for host, ref in named.items() if ref}


def is_ready(machine):
    conditions = machine.get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def one_host_a_machine(state):
    assert len(set(consumers(state).values())) == len(consumers(state)), consumers(state)


def a_ready_machine_has_the_host_that_it_names(state):
    for name, obj in of_kind(state, MACHINE).items():
        if is_ready(obj):
            host = obj["spec"]["providerID"].split("/")[3]
            assert consumers(state).get(host) == name, consumers(state)


def a_running_host_keeps_its_address(state):
    for host in of_kind(state, "BareMetalHost").values():
        assert "metaData" not in host["spec"] or of_kind(state, "IPAddress")


def waits_for_a_host(machine):
    return any("waiting for a free host" in c.get("message", "") for c in machine["status"]["conditions"])


def of_two_machines_one_is_ready(state):
    machines = of_kind(state, MACHINE).values()
    assert len(machines) < 2 or sum(map(is_ready, machines)) == 1


def scenario_of(*steps):
    return Scenario(
        subject=Controllers("metal3", simulated_hosts, ignore_upstream_lease=True),
        provider=workload_cluster,
        invariants=[
            one_host_a_machine,
            a_ready_machine_has_the_host_that_it_names,
            a_running_host_keeps_its_address,
            of_two_machines_one_is_ready,
        ],
        steps=steps,
    )


one_machine = scenario_of(
    *site("a", hosts=["h1", "h2"]),
    Given(bare_metal.ip_pool()),
    Given(metal3.template(metal3.FROM_METAL3_POOL)),
    machine("a", bare_metal.WITH_DATA),
    Wait(MACHINE, "a"),
)


two_machines_one_host = scenario_of(
    *site("a", "b", hosts=["h"]),
    machine("a"),
    # Plans are compared with the clean run, so the winner must always be the same.
    Wait("BareMetalHost", "h", lambda host: host["spec"]["consumerRef"]),
    machine("b"),
    Wait(MACHINE, "b", waits_for_a_host),
    Delete(MACHINE, "a"),
    Wait(MACHINE, "b"),
)
