"""Machines and the bastion, in whole clusters on the real services."""

import json

from tenure import Namespace
from tenure.controllers.capi.cluster import Cluster
from tests.scenarios.openstack_machine import scenario
from tests.support.clinic import manifest
from tests.support.objects import condition, finalizers, set_finalizers
from tests.support.openstack.clusters import BALANCED, MANAGED, secret, soon
from tests.support.openstack.machines import NO_ADDRESS, SMALL, body, owned_by
from tests.support.planning import reasons

PAIRS = "infrastructure.cluster.x-k8s.io/osmt-allowed-address-pairs"


def members(project):
    return {
        member["name"].partition("-kubeapi-")[2]: member["address"]
        for pool in project.own("pools")
        for member in project.call("GET", "pools", f"/{pool['id']}/members")["members"]
    }


def addresses(machine, type):
    return [each["address"] for each in machine["status"]["addresses"] if each["type"] == type]


def bastion_of(clusters):
    return clusters.says("Ready", type="BastionReady")["status"]["bastion"]


def test_a_whole_cluster_comes_up_is_rolled_and_goes_with_its_namespace(
    kube, clusters, machines, project, start, plan
):
    # During the roll, both generations and the bastion are up.
    project.lab.admin.call("PUT", "compute_quotas", f"/{project.id}", {"quota_set": {"instances": 11}})
    before = project.everything()
    running = start()
    clusters.create(**BALANCED, managedSecurityGroups={}, tags=["web"], bastion={"spec": SMALL})

    def generation(suffix, spec):
        planes = [f"plane-{i}{suffix}" for i in range(3)]
        for name, zone in zip(planes, ("az1", "az2", "az1"), strict=True):
            machines.create(name, spec, control_plane=True, zone=zone)
        workers = [machines.create(f"worker-{i}{suffix}", spec)["metadata"]["name"] for i in range(2)]
        return planes, {name: machines.ready(name) for name in planes + workers}

    planes, old = generation("a", {})
    status, bastion = clusters.ready()["status"], bastion_of(clusters)
    for name, machine in old.items():
        server, port = project.one("servers", name=name), project.one("ports", name=f"{name}-0")
        assert machine["spec"]["providerID"] == f"openstack:///{server['id']}"
        assert machine["status"]["initialization"] == {"provisioned": True} and "web" in server["tags"]
        assert addresses(machine, "InternalIP") == [port["fixed_ips"][0]["ip_address"]]
        role = "controlPlane" if name in planes else "worker"
        assert port["security_groups"] == [status[f"{role}SecurityGroup"]["id"]]
    assert project.one("servers", name="plane-1a")["OS-EXT-AZ:availability_zone"] == "az2"
    assert members(project) == {f"6443-{name}": addresses(old[name], "InternalIP")[0] for name in planes}
    reached = project.one("floatingips", floating_ip_address=bastion["floatingIP"])
    assert reached["port_id"] == project.one("ports", name="web-bastion-0")["id"]

    planes, new = generation("b", {"rootVolume": {"sizeGiB": 1}})
    for name in old:
        machines.delete(name)
    for name in old:
        machines.gone(name)
    assert sorted(server["name"] for server in project.own("servers")) == sorted([*new, "web-bastion"])
    assert members(project) == {f"6443-{name}": addresses(new[name], "InternalIP")[0] for name in planes}

    running.stop()
    kube.create(body("OpenStackMachineTemplate", "of-a-class", {"template": {"spec": SMALL}}))
    settled = plan()
    assert (settled.changes, settled.unknown, settled.unchanged) == ([], [], 12)
    deletion = plan(delete=[(Namespace, kube.namespace)])
    doomed = {change.id for change in deletion.changes if change.action == "delete"}
    assert {each["id"] for kind in ("servers", "volumes") for each in project.own(kind)} <= doomed

    # Cluster API's own finalizers, and an owner of the Machines that Tenure does not watch.
    cluster = kube.patch(
        "Cluster.cluster.x-k8s.io", "web", {"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}}
    )
    between = kube.create(manifest("ConfigMap", "set", meta=owned_by(cluster)))
    for name in new:
        kube.patch(
            "Machine.cluster.x-k8s.io",
            name,
            {"metadata": owned_by(between) | {"finalizers": ["example.com/machine"]}},
        )
    by_cluster = plan(delete=[(Cluster, "web")])
    assert {change.id for change in by_cluster.changes if change.action == "delete"} == doomed
    assert set(reasons(by_cluster)) == {"OtherFinalizer"}
    for kind, name in [("Cluster.cluster.x-k8s.io", "web"), *(("Machine", name) for name in new)]:
        set_finalizers(kube, kind, name, [])

    writes, earlier = project.writes(), len(project.requests())
    restarted = start()

    def reads(ending):
        return sum(path.endswith(ending) for _, path in project.requests()[earlier:])

    soon(lambda: reads("/servers/detail"))
    soon(lambda: restarted.manager.idle)
    assert project.writes() == writes
    assert [reads(each) for each in ("/servers/detail", "/volumes/detail", "/members")] == [1, 1, 1]
    kube.delete(Namespace, kube.namespace)
    clusters.gone()
    soon(lambda: not kube.get(Namespace, kube.namespace))
    assert project.everything() == before


def test_the_bastion_stays_admitted_without_a_status_and_leaves_the_status_when_it_goes(
    kube, clusters, machines, project, start
):
    def admitted():
        return sorted(project.one("listeners")["allowed_cidrs"])

    with start() as running:
        api = {"managedLoadBalancer": {"allowedCIDRs": ["192.0.2.0/24"]}}
        clusters.create(**MANAGED, apiServer=api, bastion={"spec": SMALL})
        bastion = bastion_of(clusters)
        soon(lambda: f"{bastion['floatingIP']}/32" in admitted() and running.manager.idle)
    before, writes = admitted(), project.writes()
    for kind, name in (("OpenStackCluster", "web"), ("OpenStackServer", "web-bastion")):
        kube.patch(kind, name, {"status": None}, status=True)  # As a move does.
    start()
    assert bastion_of(clusters) == bastion
    assert (admitted(), project.writes()) == (before, writes)

    foreign = project.create("ports", network_id=clusters.ready()["status"]["network"]["id"])
    clusters.delete()
    assert "bastion" not in clusters.says("InUse", foreign["id"])["status"]
    project.delete("ports", foreign["id"])
    clusters.gone()


def test_a_machine_gets_one_server_and_can_go_after_all_that_it_refers_to(
    kube, clusters, machines, servers, project, network, start
):
    start()
    machines.create("one", {"ports": [{"allowedAddressPairs": [{"ipAddress": "10.7.0.90"}]}]}, data=None)
    cluster = clusters.create(network={"id": network["id"]}, **NO_ADDRESS)
    machines.says("WaitingForBootstrapData", name="one", type="InstanceReady")
    kube.patch("Machine.cluster.x-k8s.io", "one", {"spec": {"bootstrap": {"dataSecretName": "bootstrap"}}})
    machines.create("two")
    provider_id = machines.ready("one")["spec"]["providerID"]
    machines.ready("two")

    def pairs():
        return sorted(
            each["ip_address"] for each in project.one("ports", name="one-0")["allowed_address_pairs"]
        )

    others = [{"ip_address": "10.7.0.90"}, {"ip_address": "192.168.0.0/24"}]
    project.update("ports", project.one("ports", name="one-0")["id"], allowed_address_pairs=others)
    machines.change("one", ports=[{"allowedAddressPairs": [{"ipAddress": "10.7.0.91"}]}])
    soon(lambda: pairs() == ["10.7.0.91", "192.168.0.0/24"])
    spec = SMALL | {
        "ports": [{"allowedAddressPairs": [{"ipAddress": "10.7.0.92"}]}],
        "rootVolume": {"sizeGiB": 9},
    }
    owner = {"ownerReferences": cluster["metadata"]["ownerReferences"]}
    kube.create(body("OpenStackMachineTemplate", "workers", {"template": {"spec": spec}}, owner))
    machines.annotate({"cluster.x-k8s.io/cloned-from-name": "workers"}, "one")
    soon(lambda: pairs() == ["10.7.0.91", "10.7.0.92", "192.168.0.0/24"])
    assert json.loads(machines.get("one")["metadata"]["annotations"][PAIRS]) == [[{"ipAddress": "10.7.0.92"}]]
    status = soon(lambda: kube.get("OpenStackMachineTemplate", "workers").get("status"))
    assert status["capacity"] == {"cpu": "1", "memory": "512Mi", "storage": "9Gi"}
    assert status["nodeInfo"] == {"operatingSystem": "linux"}

    servers.remove("one")
    reported = machines.says("InstanceDeleted", name="one")
    assert (reported["spec"]["providerID"], reported["status"]["initialization"]) == (
        provider_id,
        {"provisioned": True},
    )
    assert [each["name"] for each in project.own("servers")] == ["two"] and not servers.get("one")

    kube.patch("OpenStackMachine", "two", {"metadata": {"ownerReferences": None}})
    for kind, name in (
        ("Machine", "one"),
        ("Machine", "two"),
        ("Secret", "bootstrap"),
        ("Cluster.cluster.x-k8s.io", "web"),
    ):
        kube.delete(kind, name)
    clusters.gone()
    machines.remove("two")
    assert project.own("servers") == project.own("ports", network_id=network["id"]) == []


def test_the_apis_floating_ip_passes_to_the_successor_only_once_it_is_free(
    clusters, machines, project, start
):
    start()
    clusters.create(**MANAGED)
    machines.create("old", control_plane=True)
    address = clusters.ready()["spec"]["controlPlaneEndpoint"]["host"]
    assert addresses(machines.ready("old"), "ExternalIP") == [address]
    machines.create("new", control_plane=True)
    assert addresses(machines.ready("new"), "ExternalIP") == []
    assert project.one("floatingips")["port_id"] == project.one("ports", name="old-0")["id"]
    machines.remove("old")
    soon(lambda: addresses(machines.get("new"), "ExternalIP") == [address])
    assert project.one("floatingips")["port_id"] == project.one("ports", name="new-0")["id"]


def test_the_bastion_is_replaced_only_for_its_own_spec_and_releases_only_its_own_address(
    lab, kube, clusters, machines, servers, project, start
):
    users = project.create("floatingips", floating_network_id=lab.external["id"])["floating_ip_address"]
    kube.apply(secret(project.clouds_yaml(), "renamed"))
    start()
    clusters.create(**MANAGED, managedSecurityGroups={}, bastion={"spec": SMALL})
    machines.create(
        "idle", data=None
    )  # A Machine must not keep the cluster from dropping what it has no use for.
    first = bastion_of(clusters)
    servers.create("users-own", {"id": lab.external["id"]}, owned_by(clusters.get()), flavor="none")
    clusters.change(identityRef={"name": "renamed"})
    soon(lambda: servers.get("web-bastion")["spec"]["identityRef"]["name"] == "renamed")
    assert bastion_of(clusters) == first

    clusters.change(bastion={"spec": {"flavor": {"filter": {"name": "too-big"}}}})
    failed = clusters.says("InstanceStateError", "No valid host", type="BastionReady")
    assert condition(failed)["status"] == "True"
    clusters.change(bastion={"spec": SMALL})
    second = bastion_of(clusters)
    assert (second["id"] != first["id"], second["floatingIP"]) == (True, first["floatingIP"])

    clusters.change(bastion={"floatingIP": users})
    assert bastion_of(clusters) == second | {"floatingIP": users}
    soon(lambda: not project.own("floatingips", floating_ip_address=first["floatingIP"]))
    clusters.change(bastion={"floatingIP": None})
    assert bastion_of(clusters)["floatingIP"] == users
    clusters.change(bastion={"enabled": False})
    soon(lambda: not [each for each in project.own("security_groups") if each["name"].endswith("bastion")])
    assert project.own("servers") == [] and project.one("floatingips", floating_ip_address=users)
    soon(lambda: "bastion" not in clusters.get()["status"] and not condition(clusters.get(), "BastionReady"))
    assert finalizers(machines.get("idle")) == []
    assert "deletionTimestamp" not in servers.get("users-own")["metadata"]


def test_a_sample_of_faults_in_the_life_of_a_machine_breaks_no_invariant(explore):
    report = explore(scenario, faults=["crash-after", "reply-lost"], sample=2, seed=1)
    assert (report.plans, report.violations) == (2, [])
