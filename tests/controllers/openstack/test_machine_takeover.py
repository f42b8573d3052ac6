"""Taking machines over from upstream's controller, leaving them to it, and finding what has leaked."""

import contextlib
import time

from tests.support.clinic import OwnCluster, verdicts_of
from tests.support.objects import finalizers, remove_by_force
from tests.support.openstack import upstream
from tests.support.openstack.clusters import (
    BALANCED,
    FINALIZER,
    ISOLATED,
    KIND,
    MANAGED,
    capi_cluster,
    secret,
    soon,
)
from tests.support.openstack.machines import (
    CLUSTER_NAME,
    GROUP,
    MACHINE,
    SERVER,
    SMALL,
    Servers,
    in_state,
    owned_by,
)

LEASE = "controller-leader-election-capo"
OURS = {"cluster.x-k8s.io/managed-by": "tenure"}


def held(kind, **metadata):
    return {"finalizers": [f"{kind.lower()}.{GROUP}"], **metadata}


@contextlib.contextmanager
def upstreams_lease(kube):
    kube.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": LEASE}})
    try:
        yield
    finally:
        kube.delete("Lease", LEASE)


def test_machines_are_left_to_upstream_until_its_lease_is_deleted_and_then_only_marked(
    kube, clusters, machines, servers, project, start, plan
):
    """The steps in docs/providers/openstack.md, on a cluster whose statuses a move has emptied."""
    base = f"{kube.namespace}-web"
    built = upstream.build(project, base, serving=True)
    groups = upstream.add_groups(project, base, bastion=True)
    network = built["network"]
    node, jump = (
        upstream.boot(project, "plane", network, volume=True),
        upstream.boot(project, "web-bastion", network),
    )
    description = f"Created by cluster-api-provider-openstack cluster {base}"
    ip = project.create(
        "floatingips",
        floating_network_id=project.lab.external["id"],
        description=description,
        port_id=jump["port"]["id"],
    )
    soon(lambda: project.one("loadbalancers")["provisioning_status"] == "ACTIVE")
    member = f"/{project.one('pools')['id']}/members"
    address = node["port"]["fixed_ips"][0]["ip_address"]
    fields = {"name": f"{project.one('pools')['name']}-plane", "address": address, "protocol_port": 6443}
    project.call("POST", "pools", member, {"member": fields})
    for name in ("plane", "web-bastion"):
        in_state(project, "servers", name, "ACTIVE")

    endpoint = {"host": built["ip"]["floating_ip_address"], "port": 6443}
    spec = BALANCED | {
        "managedSecurityGroups": {},
        "controlPlaneEndpoint": endpoint,
        "bastion": {"spec": SMALL},
    }
    cluster = clusters.create(metadata={"finalizers": [FINALIZER], "annotations": OURS}, **spec)
    bastion = {"id": jump["id"], "floatingIP": ip["floating_ip_address"]}
    kube.patch(KIND, "web", {"status": upstream.status_of(built, groups) | {"bastion": bastion}}, status=True)
    root, labels = {"rootVolume": {"sizeGiB": 1}}, {CLUSTER_NAME: "web"}
    provider = {"providerID": f"openstack:///{node['id']}"}
    machine = machines.create("plane", root | provider, held(MACHINE), control_plane=True)
    theirs = [
        machine,
        servers.create(
            "plane", network, held(SERVER, labels=labels, **owned_by(machine)), flavor="retired", **root
        ),
        servers.create("web-bastion", network, held(SERVER, labels=labels, **owned_by(cluster))),
        machines.create("new"),
    ]
    before = project.everything().keys()

    with upstreams_lease(kube):
        running = start()
        clusters.says("UpstreamInstalled", LEASE, type="BastionReady")
        clusters.ready()
        assert [kube.get(each["kind"], each["metadata"]["name"]) for each in theirs] == theirs
        assert not any("servers" in path or "volumes" in path for _, path in project.requests())
        machines.remove("new")
        running.stop()
    switch = plan()
    assert {change.action for change in switch.changes if change.id} == {"adopt"}
    assert {node["id"], jump["id"], node["port"]["id"]} <= {change.id for change in switch.changes}

    running = start()
    assert machines.ready("plane")["spec"] == machine["spec"]
    assert clusters.says("Ready", type="BastionReady")["status"]["bastion"].items() >= bastion.items()
    assert project.everything().keys() == before
    assert [
        path for method, path in project.writes() if method != "PUT" and not path.endswith("/metadata")
    ] == []
    for server, made in zip(theirs[1:3], (node, jump), strict=True):
        ours = servers.ready(server["metadata"]["name"])
        assert (ours["spec"], finalizers(ours)) == (server["spec"], finalizers(server))
        assert ours["status"]["instanceID"] == made["id"]
        assert ours["status"]["resources"] == {"ports": [{"id": made["port"]["id"]}]}

    # Handed back, moved again, and deleted before the cluster has a status.
    running.stop()
    for kind, name in ((MACHINE, "plane"), (SERVER, "plane"), (KIND, "web")):
        kube.patch(kind, name, {"metadata": {"annotations": {"tenure.dev/ledger": None}}})
        kube.patch(kind, name, {"status": None}, status=True)
    clusters.annotate({"cluster.x-k8s.io/paused": ""})
    machines.delete("plane")
    start(time_scale=0.1)
    machines.gone("plane")
    assert [each["name"] for each in project.call("GET", "pools", member)["members"]] == [
        f"{project.one('pools')['name']}-node"
    ]
    assert project.own("volumes") == project.own("ports", name="plane-0") == []
    assert project.one("servers")["id"] == jump["id"]


def test_a_cluster_is_given_up_when_upstream_returns_unless_it_is_annotated_as_ours(
    kube, clusters, project, tenure_run
):
    # The leak audit reads the project whoever serves the objects, and requests are counted here.
    process = tenure_run("openstack", "--time-scale=0.2", "--audit-every=0")
    clusters.create(**ISOLATED)
    clusters.ready()
    with upstreams_lease(kube):

        def gave_way():
            clusters.annotate({"at": str(time.monotonic())})
            return LEASE in process.log.read_text()

        soon(gave_way)
        requests, logged = project.requests(), process.log.read_text().count(LEASE)
        theirs = kube.patch(KIND, "web", {"status": {"conditions": None, "network": None}}, status=True)
        process.restart()
        soon(lambda: process.log.read_text().count(LEASE) > logged)
        assert clusters.get()["status"] == theirs["status"] and project.requests() == requests
        clusters.annotate(OURS)
        assert clusters.ready()["status"]["network"]["id"] == project.one("networks")["id"]
        clusters.remove()
    assert project.everything() == {}


def test_only_the_own_one_of_two_servers_with_one_name_is_taken_even_in_error(
    control_plane, lab, kube, servers, project, network, start
):
    failed = upstream.boot(project, "web.1", network, flavor="too-big")
    in_state(project, "servers", "web.1", "ERROR")
    elsewhere = project.create("networks")
    project.create("subnets", network_id=elsewhere["id"], ip_version=4, cidr="10.9.0.0/24")
    others = [upstream.boot(project, name, elsewhere) for name in ("web.1", "web-1")]
    soon(lambda: all(port["device_id"] for port in project.own("ports", network_id=elsewhere["id"])))
    kube.apply(secret(lab.project().clouds_yaml()))
    servers.create("gone", network, held(SERVER))
    kube.patch(SERVER, "gone", {"status": {"instanceID": failed["port"]["id"], "ready": True}}, status=True)
    start()
    servers.says("OpenStackError", "check that the credentials are for its project", name="gone")
    kube.apply(secret(project.clouds_yaml()))
    servers.create("web.1", network, held(SERVER))
    assert servers.says("InstanceStateError", name="web.1")["status"]["instanceID"] == failed["id"]
    servers.says("InstanceNotFound", name="gone")
    for name in ("web.1", "gone"):
        servers.remove(name)
    assert sorted(each["id"] for each in project.own("servers")) == sorted(each["id"] for each in others)
    assert sorted(each["id"] for each in project.own("ports")) == sorted(
        each["port"]["id"] for each in others
    )
    assert not any(method == "POST" for method, _ in project.writes())


def test_a_paused_server_causes_no_call(kube, servers, project, network, start):
    kube.apply(capi_cluster() | {"spec": {"paused": True}})
    servers.create("by-cluster", network, {"labels": {CLUSTER_NAME: "web"}})
    servers.create("by-itself", network, {"annotations": {"cluster.x-k8s.io/paused": ""}})
    servers.create("served", network, identityRef={"name": "missing", "cloudName": "lab"})
    start()
    servers.says("OpenStackAuthenticationFailed", name="served")
    assert project.requests() == []
    assert [
        each["metadata"]["name"] for each in kube.list(SERVER) if each.get("status", {}).get("conditions")
    ] == ["served"]


class TestSweep(OwnCluster):
    def test_all_that_a_forced_machine_leaves_is_swept(
        self, kube, clusters, machines, project, start, clinic
    ):
        running = start()
        private = {"enableFloatingIP": False, "managedLoadBalancer": {}}
        clusters.create(**MANAGED, enableExternalNetwork=False, apiServer=private)
        machines.create("plane", {"trunk": True, "rootVolume": {"sizeGiB": 1}}, control_plane=True)
        machines.ready("plane")
        running.stop()
        made = [entry["id"] for kind in (machines, Servers(kube)) for entry in kind.slots("plane").values()]
        assert len(made) == 5 and clinic.sweep("openstack")["resources"] == []

        for kind in (SERVER, MACHINE):
            remove_by_force(kube, kind, "plane")
        flags = "openstack", "--never-moved"
        assert verdicts_of(clinic.sweep(*flags)) == dict.fromkeys(made, "unaged")
        soon(lambda: clinic.sweep(*flags, "--delete", "--yes")["resources"] == [])
        assert project.own("servers") == project.own("volumes") == project.own("ports", name="plane-0") == []
        assert project.one("pools")["members"] == []
