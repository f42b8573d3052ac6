"""Clusters on real Keystone, Neutron and Octavia."""

import json
import re
import socket

import pytest

from tenure import is_marker
from tenure.testing.faults import Faults
from tests.scenarios.openstack import scenario_for
from tests.support.clinic import Clinic, OwnCluster, names, verdicts_of
from tests.support.command import tenure
from tests.support.objects import (
    as_restored,
    condition,
    event_notes,
    finalizers,
    remove_by_force,
    set_finalizers,
)
from tests.support.openstack import upstream
from tests.support.openstack.clusters import (
    BALANCED,
    FINALIZER,
    FIXED,
    ISOLATED,
    KIND,
    MANAGED,
    capi_cluster,
    manifest,
    secret,
    soon,
)
from tests.support.openstack.project import send
from tests.support.staging import lease

PRIVATE = {"enableFloatingIP": False, "managedLoadBalancer": {}}


def reconciles(project, collection, count=2):
    """Waits until the controller has listed this collection so many more times."""

    def lists():
        return sum(method == "GET" and path.endswith(collection) for method, path in project.requests())

    target = lists() + count
    soon(lambda: lists() >= target)


def active(project):
    def check():
        balancer = project.one("loadbalancers")
        return balancer["provisioning_status"] == "ACTIVE" and balancer

    return soon(check)


def balancer_deletes(project):
    return [path for method, path in project.writes() if method == "DELETE" and "loadbalancers" in path]


class TestSweep(OwnCluster):
    def test_all_that_a_forced_cluster_leaves_is_swept(self, clusters, project, start, clinic, kube):
        running = start()
        clusters.create(**BALANCED, managedSecurityGroups={})
        clusters.ready()
        running.stop()
        made = {entry["id"]: entry for entry in clusters.slots().values()}
        assert len({entry["driver"] for entry in made.values()}) == 6
        in_use = clinic.sweep("openstack")
        assert (in_use["resources"], in_use["inUse"]) == ([], len(made))

        remove_by_force(kube, KIND, "web")
        stranger = project.create("networks", name="stranger")
        site = {"login": {"secret": {"name": "openstack"}, "cloud": "lab"}, "base": ""}
        flags = "openstack", "--never-moved", "--site", f"{kube.namespace}={json.dumps(site)}"
        assert verdicts_of(clinic.sweep(*flags)) == dict.fromkeys(made, "unaged")
        soon(lambda: clinic.sweep(*flags, "--delete", "--yes")["resources"] == [])
        assert list(project.everything()) == [f"networks/{stranger['id']}"]


def test_a_whole_cluster_is_built_kept_in_step_and_torn_down_in_order(
    lab, kube, clusters, project, tenure_run
):
    process = tenure_run("openstack", "--time-scale=0.2")
    settings = {
        "additionalPorts": [8132],
        "allowedCIDRs": ["192.0.2.7", "10.9.0.5/24", "::1"],
        "flavor": "none",
    }
    dns = {"name": "dns", "direction": "ingress", "protocol": "17", "remoteIPPrefix": "10.1.1.1"}
    spec = {
        "managedSubnets": [{"cidr": "10.6.0.0/24", "dnsNameservers": ["10.0.0.2", "10.0.0.1"]}],
        "managedNetwork": {"mtu": 1400},
        "managedSecurityGroups": {
            "workerNodesSecurityGroupRules": [dns | {"portRangeMin": 1, "portRangeMax": 65535}]
        },
        "apiServer": {"managedLoadBalancer": settings},
        "controlPlaneAvailabilityZones": ["az2"],
        "tags": ["blue"],
    }
    with lab.switch("hold-create"):
        clusters.create(**spec)
        half = clusters.says("Busy", "is PENDING_CREATE")["status"]
        assert half["apiServerManagedLoadBalancer"]["id"] == project.one("loadbalancers")["id"]
        assert "initialization" not in half
    obj, name = clusters.ready(), f"k8s-clusterapi-cluster-{kube.namespace}-web"
    status, ip = obj["status"], project.one("floatingips")
    balancer, router = project.one("loadbalancers", name=f"{name}-kubeapi"), project.one("routers", name=name)
    assert project.one("networks", name=name)["mtu"] == 1400
    assert obj["spec"]["controlPlaneEndpoint"] == {"host": ip["floating_ip_address"], "port": 6443}
    assert ip["port_id"] == balancer["vip_port_id"]
    assert [c["status"] for c in status["conditions"]] == ["True"] * 6
    assert status["initialization"] == {"provisioned": True}
    assert [(z["name"], z["controlPlane"]) for z in status["failureDomains"]] == [
        ("az1", False),
        ("az2", True),
    ]
    for key, resource in project.everything().items():
        if key.startswith("security_groups"):
            assert resource["tags"] == ["blue"] and is_marker(resource["description"].split()[-1])
        elif "device_id" not in resource:
            assert sorted(map(is_marker, resource["tags"])) == [False, True] and "blue" in resource["tags"]
    gateway = router["external_gateway_info"]["external_fixed_ips"][0]["ip_address"]
    allowed = ["10.6.0.0/24", "10.9.0.0/24", "192.0.2.7/32", f"{gateway}/32"]
    listeners = {one["name"]: sorted(one["allowed_cidrs"]) for one in project.own("listeners")}
    assert listeners == {f"{name}-kubeapi-{port}": allowed for port in (6443, 8132)}
    assert [monitor["delay"] for monitor in project.own("healthmonitors")] == [10, 10]
    assert any("none is not among Octavia's flavors" in note for note in event_notes(kube, "web"))

    settled = project.writes()
    for again in "12":
        clusters.annotate({"again": again})
        reconciles(project, "floatingips", 1)
    assert project.writes() == settled

    workers = project.one("security_groups", name=f"k8s-cluster-{kube.namespace}-web-secgroup-worker")
    extra = project.create("security_group_rules", security_group_id=workers["id"], direction="ingress")
    project.call("PUT", "security_groups", f"/{workers['id']}/tags", {"tags": []})
    project.delete("listeners", project.one("listeners", protocol_port=8132)["id"])
    active(project)
    subnets = [{"cidr": "10.6.0.0/24", "dnsNameservers": ["10.0.0.1", "10.0.0.2"]}]
    clusters.change(managedSubnets=subnets, apiServer={"managedLoadBalancer": {"monitor": {"delay": 20}}})
    clusters.ready()
    repaired = project.one("security_groups", id=workers["id"])
    assert sorted(repaired["tags"]) == sorted(workers["tags"])
    assert extra["id"] not in [rule["id"] for rule in repaired["security_group_rules"]]
    assert len(repaired["security_group_rules"]) == 11
    assert project.one("subnets")["dns_nameservers"] == ["10.0.0.1", "10.0.0.2"]
    assert project.one("listeners", protocol_port=8132)["default_pool_id"]
    assert [monitor["delay"] for monitor in project.own("healthmonitors")] == [20, 20]

    project.update("floatingips", ip["id"], port_id=None)
    with lab.switch("keep-vip-port"):
        with lab.switch("hold-delete"):
            clusters.delete()
            kube.delete("Secret", "openstack")
            clusters.says("Busy", f"{balancer['id']} is PENDING_DELETE")
            waiting = project.writes()
            process.restart()
            reconciles(project, "loadbalancers")
            assert project.own("floatingips") == []
        clusters.says("Busy", "is gone", balancer["vip_port_id"])
    reconciles(project, "ports")
    assert project.writes() == waiting and len(balancer_deletes(project)) == 1
    project.delete("ports", balancer["vip_port_id"])
    clusters.gone()
    soon(lambda: kube.get("Secret", "openstack") is None)
    assert project.everything() == {}
    assert '"level":"error"' not in process.log.read_text()
    assert lab.password not in process.log.read_text()


def test_what_others_put_on_the_network_is_named_and_keeps_its_route(
    kube, clusters, project, start, control_plane
):
    start()
    clusters.create(**MANAGED, **FIXED)
    status = clusters.ready()["status"]
    on = {"network_id": status["network"]["id"]}
    foreign = project.create("ports", name="web2-node", **on)
    project.create("ports", name="web-md-0-0", **on)
    description = "Created by cluster-api-provider-openstack cluster web"
    project.create("ports", name="web-md-0-1", description=description, **on)
    service = project.create("loadbalancers", vip_subnet_id=status["network"]["subnets"][0]["id"])
    machine = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine"}
    infrastructure = {"apiGroup": "example.com", "kind": "Metal", "name": "m"}
    machine["spec"] = {
        "clusterName": "web",
        "bootstrap": {"dataSecretName": "m"},
        "infrastructureRef": infrastructure,
    }
    kube.create(machine | {"metadata": {"name": "m", "labels": {"cluster.x-k8s.io/cluster-name": "web"}}})
    before = project.writes()
    clusters.delete()
    clusters.says("InUse", f"Machine {kube.namespace}/m")
    kube.delete("Machine.cluster.x-k8s.io", "m")
    clusters.says("InUse", foreign["id"], f"load balancer {service['id']}")
    set_finalizers(kube, "Cluster.cluster.x-k8s.io", "web", ["cluster.cluster.x-k8s.io"])
    kube.create(lease("controller-leader-election-capi"))
    kube.delete("Cluster.cluster.x-k8s.io", "web")
    report = Clinic(control_plane, kube).finds("cluster.cluster.x-k8s.io/web", ("tenure-wait", FINALIZER))
    assert names(report) == ["Cluster/web", "OpenStackCluster/web"]
    assert f"port {foreign['id']}" in report["waits"][-1]["evidence"][0]
    assert project.writes() == before
    project.delete("loadbalancers", active(project)["id"])
    project.delete("ports", foreign["id"])
    clusters.gone()
    assert project.everything() == {}


def test_a_balancer_in_error_is_reported_and_stays_deletable(lab, clusters, project, start):
    start()
    with lab.switch("fail-create"):
        clusters.create(**MANAGED, enableExternalNetwork=False, apiServer=PRIVATE)
        obj = clusters.says("APIEndpointConfigFailed", "is in ERROR", type="APIEndpointReady")
    assert condition(obj)["reason"] == "OpenStackError"
    clusters.remove()
    assert project.everything() == {}


def test_an_existing_network_and_a_borrowed_address_outlive_the_cluster(
    lab, clusters, project, start, monkeypatch
):
    network = project.create("networks")
    router = project.create("routers", name="r", external_gateway_info={"network_id": lab.external["id"]})
    for name, cidr in (("first", "10.1.0.0/24"), ("second", "10.2.0.0/24")):
        subnet = project.create("subnets", name=name, network_id=network["id"], ip_version=4, cidr=cidr)
    project.call("PUT", "routers", f"/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    address = project.create("floatingips", floating_network_id=lab.external["id"])["floating_ip_address"]
    monkeypatch.setattr(socket, "gethostbyname", {"api.example.com": address}.__getitem__)
    before, endpoint = project.everything(), {"host": "api.example.com", "port": 443}
    start()
    with lab.switch("hold-create"):
        clusters.create(
            network={"id": network["id"]},
            router={"filter": {"name": "r"}},
            primarySubnet={"filter": {"name": "second"}},
            apiServer={"managedLoadBalancer": {}},
            controlPlaneEndpoint=endpoint,
        )
        clusters.says("Busy", "PENDING_CREATE")
    obj = clusters.ready()
    balancer = obj["status"]["apiServerManagedLoadBalancer"]
    assert (balancer["ip"], balancer["internalIP"][:7]) == (address, "10.2.0.")
    assert obj["spec"]["controlPlaneEndpoint"] == endpoint
    assert project.one("listeners")["protocol_port"] == 443
    with lab.switch("fail-delete"):
        clusters.delete()
        clusters.says("LoadBalancerError", balancer["id"])
        soon(lambda: len(balancer_deletes(project)) >= 3)
    clusters.gone()
    after = project.everything()
    assert after.keys() == before.keys()
    assert all(after[key] == before[key] for key in before if not key.startswith("floatingips"))


def test_deletion_waits_for_a_pending_balancer_while_the_one_worker_serves_others(
    lab, clusters, project, start
):
    start(workers=1)
    network = project.create("networks")
    project.create("subnets", name="vip", network_id=network["id"], ip_version=4, cidr="10.1.0.0/24")
    spec = {"subnets": [{"filter": {"name": "vip"}}], "enableExternalNetwork": False}
    with lab.switch("hold-create"):
        clusters.create(**spec, apiServer=PRIVATE)
        clusters.says("Busy", "PENDING_CREATE")
        clusters.delete()
        clusters.create("other", **spec, **FIXED)
        assert clusters.ready("other")["spec"]["controlPlaneEndpoint"]["host"] == "10.6.0.10"
        clusters.says("Busy", "PENDING_CREATE")
        assert balancer_deletes(project) == []
    clusters.gone()
    assert len(balancer_deletes(project)) == 1 and project.own("loadbalancers") == []


def test_a_floating_ip_that_never_attached_is_released_unless_the_spec_names_it(
    lab, clusters, project, start
):
    router = project.create("routers", external_gateway_info={"network_id": lab.external["id"]})
    running = start()
    clusters.create("kept", **MANAGED, router={"id": router["id"]})
    kept = clusters.ready("kept")
    clusters.create(network={"id": kept["status"]["network"]["id"]})
    clusters.ready()
    assert len(project.own("floatingips")) == 2
    clusters.remove()

    running.stop()
    address = kept["spec"]["controlPlaneEndpoint"]["host"]
    clusters.change("kept", apiServer={"floatingIP": address})
    clusters.delete("kept")
    subnet = {"subnet_id": kept["status"]["network"]["subnets"][0]["id"]}
    project.call("PUT", "routers", f"/{router['id']}/remove_router_interface", subnet)
    project.delete("routers", router["id"])
    start()
    clusters.gone("kept")
    assert [left["floating_ip_address"] for left in project.everything().values()] == [address]


def test_a_kept_floating_ip_is_borrowed_by_the_next_cluster_which_still_prunes(clusters, project, start):
    start()
    clusters.create(**MANAGED)
    address = clusters.ready()["spec"]["controlPlaneEndpoint"]["host"]
    clusters.change(apiServer={"floatingIP": address})
    clusters.remove()
    bastion = {"enabled": True, "spec": {"flavor": {"id": "1"}, "image": {"filter": {"name": "i"}}}}
    clusters.create(**MANAGED, apiServer={"floatingIP": address}, managedSecurityGroups={}, bastion=bastion)
    group = clusters.ready()["status"]["bastionSecurityGroup"]["id"]
    clusters.change(bastion={"enabled": False})
    soon(lambda: not project.own("security_groups", id=group))
    clusters.remove()
    assert [left["floating_ip_address"] for left in project.everything().values()] == [address]


def test_switching_beside_upstream_and_back_only_marks_what_upstream_built(
    control_plane, kube, clusters, project, tenure_run
):
    """The steps in docs/providers/openstack.md."""
    base = f"{kube.namespace}-web"
    built, groups = upstream.build(project, base, serving=True), upstream.add_groups(project, base)
    endpoint = {"host": built["ip"]["floating_ip_address"], "port": 6443}
    spec = BALANCED | {"managedSecurityGroups": {}, "controlPlaneEndpoint": endpoint}
    clusters.create(metadata={"finalizers": [FINALIZER]}, **spec)
    theirs = kube.patch(KIND, "web", {"status": upstream.status_of(built, groups)}, status=True)
    active(project)

    def as_upstream_finds_them():
        """Upstream fails on a group with tags that the spec lacks, and never reads a group's description."""
        keys = ("name", "port_id", "security_group_rules", "listeners", "pools")
        return {
            id: [found.get(key) for key in (*keys, "tags" if id.startswith("security") else "description")]
            for id, found in project.everything().items()
        }

    before = as_upstream_finds_them()
    process = tenure_run("openstack", "--beside-upstream", "--time-scale=0.2")
    clusters.annotate({"cluster.x-k8s.io/managed-by": "tenure"})
    ours = clusters.ready()
    assert ours["spec"] == theirs["spec"]
    for field, value in theirs["status"].items():
        assert ours["status"][field] == value or value.items() <= ours["status"][field].items()
    tagging = rf"/tags$|/security-groups/[^/]+$|/loadbalancers/{built['balancer']['id']}$"
    assert all(method == "PUT" and re.search(tagging, path) for method, path in project.writes())

    assert process.stop() == 0
    assert tenure("unguard", "openstack", "--kubeconfig", control_plane.kubeconfig).returncode == 0
    clusters.annotate({"cluster.x-k8s.io/managed-by": None, "tenure.dev/ledger": None})
    assert finalizers(clusters.get()) == [FINALIZER] and finalizers(kube.get("Secret", "openstack")) == []
    assert as_upstream_finds_them() == before

    clusters.annotate({"cluster.x-k8s.io/managed-by": "tenure"})
    clusters.delete()
    process.start()
    clusters.gone()
    assert project.everything() == {}


def test_marker_tags_of_earlier_releases_move_to_the_description_of_a_group(kube, clusters, project, start):
    with start():
        clusters.create(**ISOLATED, managedSecurityGroups={})
        status = clusters.ready()["status"]
    made, taken_over = (
        project.one("security_groups", id=status[f"{role}SecurityGroup"]["id"])
        for role in ("worker", "controlPlane")
    )
    for group in (made, taken_over):
        tags = [group["description"].split()[-1], "someone-elses"]
        project.call("PUT", "security_groups", f"/{group['id']}/tags", {"tags": tags})
    project.update("security_groups", taken_over["id"], description="Cluster API managed group")
    running = start()
    for group in (made, taken_over):
        soon(lambda id=group["id"]: project.one("security_groups", id=id)["tags"] == ["someone-elses"])
        assert project.one("security_groups", id=group["id"])["description"] == group["description"]

    running.stop()
    backup = clusters.get()
    remove_by_force(kube, KIND, "web")
    kube.create(as_restored(backup, "annotations", "finalizers", "ownerReferences"))
    start(installation="another", take_over=True)
    soon(lambda: project.one("security_groups", id=made["id"])["description"] != made["description"])
    text, _, marker = project.one("security_groups", id=made["id"])["description"].rpartition(" ")
    assert text == "Cluster API managed group" and is_marker(marker)
    clusters.ready()
    clusters.remove()
    assert project.everything() == {}


def test_a_moved_cluster_causes_no_call_while_paused_and_keeps_its_resources(kube, clusters, project, start):
    running = start()
    clusters.create(**MANAGED)
    clusters.ready()
    soon(lambda: running.manager.idle)
    kube.patch("Cluster.cluster.x-k8s.io", "web", {"spec": {"paused": True}})
    soon(lambda: "clusterctl.cluster.x-k8s.io/block-move" not in clusters.get()["metadata"]["annotations"])
    source = clusters.get()
    running.stop()
    calls, made = project.requests(), project.everything()
    clusters.annotate({"clusterctl.cluster.x-k8s.io/delete-for-move": ""})
    remove_by_force(kube, KIND, "web")
    kube.create(as_restored(source, "annotations", "finalizers", "ownerReferences"))

    def stays_quiet():
        running = start(installation="the-other-cluster")
        soon(lambda: running.manager.idle)
        assert project.requests() == calls
        kube.patch("Cluster.cluster.x-k8s.io", "web", {"spec": {"paused": False}})
        return running

    running = stays_quiet()
    assert clusters.ready()["status"]["network"] == source["status"]["network"]
    assert project.everything() == made

    kube.patch("Cluster.cluster.x-k8s.io", "web", {"spec": {"paused": True}})
    running.stop()
    calls = project.requests()
    clusters.delete()
    stays_quiet()
    clusters.gone()
    assert project.everything() == {}


def test_two_balancers_of_one_project_keep_apart_and_share_one_login(lab, clusters, project, start):
    def logins():
        return sum((r["method"], r["path"]) == ("POST", "/v3/auth/tokens") for r in lab.requests())

    network = project.create("networks")
    for name, cidr in (("nodes", "10.1.0.0/24"), ("vip", "10.2.0.0/24")):
        project.create("subnets", name=name, network_id=network["id"], ip_version=4, cidr=cidr)
    before, sources = logins(), {"a": "192.0.2.1/32", "b": "192.0.2.2/32"}
    start()
    for name, source in sources.items():
        settings = {"allowedCIDRs": [source], "subnets": [{"filter": {"name": "vip"}}]}
        api = {"enableFloatingIP": False, "managedLoadBalancer": settings}
        clusters.create(name, subnets=[{"filter": {"name": "nodes"}}], apiServer=api)
    for name in sources:
        assert clusters.ready(name)["spec"]["controlPlaneEndpoint"]["host"].startswith("10.2.0.")
    allowed = [sorted(listener["allowed_cidrs"]) for listener in project.own("listeners")]
    assert sorted(allowed) == [["10.1.0.0/24", source] for source in sources.values()]
    assert [method for method, _ in project.writes()] == ["POST"] * 8
    assert logins() == before + 1


def test_a_gateway_address_takes_an_administrator_and_a_deleted_namespace_ends_clean(
    lab, kube, clusters, project, start
):
    start()
    pools = [{"start": "fd00:6::10", "end": "fd00:6::20"}]
    clusters.create(
        managedSubnets=[{"cidr": "FD00:6:0::/64", "allocationPools": pools}],
        managedNetwork={"enablePortSecurity": False},
        managedRouter={
            "externalIPs": [{"subnet": {"filter": {"name": "public"}}, "fixedIP": "198.18.200.7"}]
        },
        controlPlaneEndpoint={"host": "api.example.com"},
    )
    clusters.says("RouterCreateFailed", "PolicyNotAuthorized", type="RouterReady")
    [admin] = lab.admin.list("roles", name="admin")
    lab.admin.call("PUT", "projects", f"/{project.id}/users/{project.user_id}/roles/{admin['id']}")
    login = {"user_id": project.user_id, "password": lab.password, "project_id": project.id}
    kube.apply(secret(project.clouds_yaml(**login)))
    obj = clusters.ready()
    assert obj["status"]["router"]["ips"] == ["198.18.200.7"]
    assert obj["spec"]["controlPlaneEndpoint"] == {"host": "api.example.com", "port": 6443}
    assert project.one("networks")["port_security_enabled"] is False
    assert project.one("subnets")["allocation_pools"] == pools and project.own("floatingips") == []
    kube.delete("Namespace", kube.namespace)
    clusters.gone()
    soon(lambda: kube.get("Secret", "openstack") is None)
    assert project.everything() == {}


def test_a_cluster_that_upstream_built_is_taken_over_by_name(lab, kube, clusters, project, tenure_run):
    built = upstream.build(project, f"{kube.namespace}-web")
    foreign = project.create("floatingips", floating_network_id=lab.external["id"])
    active(project)
    tenure_run("openstack", "--beside-upstream", "--time-scale=0.2")
    clusters.create("upstreams", **ISOLATED)
    paused = {"cluster.x-k8s.io/managed-by": "tenure", "cluster.x-k8s.io/paused": ""}
    endpoint = {"host": built["ip"]["floating_ip_address"], "port": 6443}
    metadata = {"finalizers": [FINALIZER], "annotations": paused}
    clusters.create(metadata=metadata, **BALANCED, controlPlaneEndpoint=endpoint)
    clusters.annotate({"cluster.x-k8s.io/paused": None})
    status = clusters.ready()["status"]
    assert status["network"]["id"] == built["network"]["id"]
    assert status["router"]["id"] == built["router"]["id"]
    assert status["apiServerManagedLoadBalancer"]["id"] == built["balancer"]["id"]
    created = [path.rpartition("/")[2] for method, path in project.writes() if method == "POST"]
    assert created == ["listeners", "pools", "healthmonitors"]
    assert not {"status"} & clusters.get("upstreams").keys() and not finalizers(clusters.get("upstreams"))
    clusters.delete("upstreams")
    kube.delete("Cluster.cluster.x-k8s.io", "web")
    clusters.gone()
    assert list(project.everything()) == [f"floatingips/{foreign['id']}"]


def test_upstreams_balancer_in_error_does_not_keep_a_deleting_cluster(lab, kube, clusters, project, start):
    with lab.switch("fail-create"):
        upstream.build(project, f"{kube.namespace}-web", attach=False)
        soon(lambda: project.one("loadbalancers")["provisioning_status"] == "ERROR")
    clusters.create(metadata={"finalizers": [FINALIZER]}, **BALANCED)
    kube.delete("Cluster.cluster.x-k8s.io", "web")
    soon(lambda: "deletionTimestamp" in clusters.get()["metadata"])
    start()
    clusters.gone()
    assert project.everything() == {}


def test_a_network_of_our_name_is_adopted_only_in_our_project_and_on_request(
    lab, kube, clusters, project, start
):
    name = f"k8s-clusterapi-cluster-{kube.namespace}-web"
    elsewhere = lab.admin.create("networks", name=name, shared=True)
    first, second = (project.create("networks", name=name) for _ in "12")
    start()
    clusters.create(**ISOLATED)
    clusters.says("NetworkCreateFailed", first["id"], "tenure.dev/adopt", type="NetworkReady")
    clusters.annotate({"tenure.dev/adopt": "true"})
    clusters.says("OpenStackError", "several resources match")
    assert project.writes() == []
    project.delete("networks", second["id"])
    clusters.annotate({"again": ""})
    assert clusters.ready()["status"]["network"]["id"] == first["id"]
    clusters.remove()
    assert project.everything() == {}
    assert lab.admin.one("networks", name=name)["revision_number"] == elsewhere["revision_number"]
    lab.admin.delete("networks", elsewhere["id"])


def test_lost_replies_make_no_double_and_errors_prove_no_absence(lab, kube, clusters, project, start):
    faults = Faults()
    with faults.relay(lab.urls["network"]) as port:
        kube.apply(secret(project.clouds_yaml(region=lab.region(network=f"http://127.0.0.1:{port}"))))
        losing = faults.lose_reply(times=None)
        running = start()
        clusters.create(**MANAGED, tags=["blue"])

        def ready_without_backoff():
            clusters.annotate({"lost": str(losing.finished)})
            return condition(clusters.get()).get("status") == "True"

        soon(ready_without_backoff)
        losing.lift()
        assert [method for method, _ in project.writes()].count("POST") == 4
        assert "blue" in project.one("floatingips")["tags"]
        running.stop()
        kube.request("PUT", f"{clusters.path()}/status", clusters.get() | {"status": {}})
        clusters.delete()
        outage = faults.answer(404, "<html>Not Found</html>")
        start()
        clusters.says("OpenStackError", "cannot look up floating-ip")
        for status, text, saying in ((403, "", "403"), (200, "{}", "not from OpenStack")):
            outage, earlier = faults.answer(status, text), outage
            earlier.lift()
            clusters.annotate({"now": str(status)})
            clusters.says("OpenStackError", saying)
        assert len(clusters.slots()) == 4
        outage.lift()
        clusters.gone()
    assert project.everything() == {}


def test_teardown_waits_for_credentials_that_lead_to_the_same_project(lab, kube, clusters, project, start):
    start()
    clusters.create(**ISOLATED)
    clusters.ready()
    kube.delete("Secret", "openstack")
    kube.patch("Secret", "openstack", {"metadata": {"finalizers": None}})
    clusters.says("OpenStackAuthenticationFailed", "openstack does not exist")
    clusters.delete()
    kube.apply(secret(lab.project().clouds_yaml()))
    clusters.says("OpenStackError", f"is in account {project.id}@RegionOne")
    made = project.call("POST", "users", f"/{project.user_id}/application_credentials", upstream.APPLICATION)
    login = {f"application_credential_{key}": made["application_credential"][key] for key in ("id", "secret")}
    kube.apply(secret(project.clouds_yaml(**login)))
    clusters.gone()
    assert project.everything() == {}


def test_a_shared_identity_serves_only_its_namespaces_and_outlasts_their_deletion(lab, kube, clusters, start):
    project, name = lab.project(), kube.namespace
    kube.apply(secret(project.clouds_yaml()), namespace=name)
    spec = {
        "secretRef": {"name": "openstack", "namespace": name},
        "namespaceSelector": {"matchLabels": {"a": "b"}},
    }
    identity = {"apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "kind": "OpenStackClusterIdentity"}
    kube.create(identity | {"metadata": {"name": name}, "spec": spec})
    start()
    clusters.create(**ISOLATED, identityRef={"type": "ClusterIdentity", "name": name, "cloudName": "lab"})
    clusters.says("OpenStackAuthenticationFailed", "does not admit", type="OpenStackAuthenticationSucceeded")
    assert project.requests() == [] and finalizers(kube.get(identity["kind"], name)) == []
    kube.patch("Namespace", name, {"metadata": {"labels": {"a": "b"}}})
    clusters.ready()
    kube.delete(identity["kind"], name)
    kube.delete("Namespace", name)
    clusters.gone()
    soon(lambda: not (kube.get(identity["kind"], name) or kube.get("Secret", "openstack")))
    assert project.everything() == {}


def test_a_disabled_bastions_group_goes_once_it_is_free_and_holds_up_nothing(clusters, project, start):
    start()
    bastion = {"enabled": True, "spec": {"flavor": {"id": "1"}, "image": {"filter": {"name": "i"}}}}
    clusters.create(**ISOLATED, managedSecurityGroups={}, bastion=bastion)
    clusters.says("DependencyFailed", "(i) matches none", type="BastionReady")
    status = clusters.ready()["status"]
    group = status["bastionSecurityGroup"]["id"]
    port = project.create("ports", network_id=status["network"]["id"], security_groups=[group])
    clusters.change(bastion={"enabled": False})
    assert condition(clusters.says("Ready", port["id"]), "BastionReady") == {}
    assert project.own("security_group_rules", remote_group_id=group) == []
    project.delete("ports", port["id"])
    soon(lambda: not project.own("security_groups", id=group))


def test_bad_input_is_named_and_leaves_the_object_deletable(lab, kube, clusters, project, start):
    lab.admin.call("PUT", "quotas", f"/{project.id}", {"quota": {"network": 11}})
    project.call("POST", "networks", body={"networks": [{"name": "twin"}] * 11})  # More than one page.
    wrong = {"username": project.name, "password": "not-the-password", "project_name": project.name}
    kube.apply(secret("clouds:\n\tlab: {}", "malformed"), secret(project.clouds_yaml(**wrong), "wrong"))

    def login(name="openstack", cloud="lab", **more):
        return ISOLATED | {"identityRef": {"name": name, "cloudName": cloud, **more}}

    cases = {
        "malformed": (login("malformed"), "clouds.yaml:2: not valid YAML: indent with spaces"),
        "cloud": (login(cloud="lob"), "no cloud named lob"),
        "password": (login("wrong"), "Keystone refused the credentials"),
        "region": (login(region="Nowhere"), "no region with that name"),
        "ambiguous": (FIXED | {"network": {"filter": {"name": "twin"}}}, "spec.network matches 11 networks"),
        "quota": (ISOLATED, "OverQuota"),
    }
    start()
    for name, (spec, _) in cases.items():
        clusters.create(name, **spec)
    for name, (_, cause) in cases.items():
        assert "not-the-password" not in json.dumps(clusters.says("OpenStackError", cause, name=name))
        clusters.remove(name)


@pytest.mark.parametrize("why", ["paused", "unowned", "anothers"])
def test_a_cluster_that_is_not_for_us_now_causes_no_call(why, kube, clusters, project, start):
    if why == "unowned":
        kube.create(manifest(**ISOLATED))
    else:
        clusters.create(
            metadata={"annotations": {"cluster.x-k8s.io/managed-by": "tenure" if why == "paused" else "x"}},
            **ISOLATED,
        )
        kube.patch("Cluster.cluster.x-k8s.io", "web", {"spec": {"paused": why == "paused"}})
    before = clusters.get()
    running = start()
    clusters.create("witness", **ISOLATED, identityRef={"name": "absent", "cloudName": "lab"})
    clusters.says("OpenStackAuthenticationFailed", name="witness")
    soon(lambda: running.manager.idle)
    assert clusters.get() == before and project.requests() == []


def test_names_that_two_clusters_share_are_not_taken_over_without_a_status(kube, clusters, project, start):
    kube.apply(capi_cluster())
    for name in ("a", "b"):
        metadata = {"annotations": {"tenure.dev/cluster": "web"}, "finalizers": [FINALIZER]}
        kube.create(manifest(name, metadata, **ISOLATED))
    start()
    clusters.says("OpenStackError", f"{KIND} {kube.namespace}/b have the same names", name="a")
    assert project.requests() == []


def test_a_balancer_whose_parts_are_refused_or_fail_leaks_no_port_and_is_not_ready(
    lab, clusters, project, start
):
    def allow_monitors(count):
        lab.admin.call("PUT", "balancer_quotas", f"/{project.id}", {"quota": {"healthmonitor": count}})

    def posts(collection):
        return sum(method == "POST" and path.endswith(collection) for method, path in project.writes())

    allow_monitors(0)
    start()
    with lab.switch("fail-listener"):
        clusters.create(**MANAGED, enableExternalNetwork=False, apiServer=PRIVATE | {"fixedIP": "10.6.0.10"})
        clusters.says("OpenStackError", "has listener", "in ERROR")
    assert project.one("loadbalancers")["provisioning_status"] == "ACTIVE"
    project.delete("listeners", project.one("listeners")["id"])
    clusters.annotate({"again": "1"})
    clusters.says("OpenStackError", "Quota has been met")
    soon(lambda: clusters.annotate({"posts": str(posts("healthmonitors"))}) or posts("healthmonitors") >= 3)
    assert posts("loadbalancers") == 1
    allow_monitors(1)
    clusters.annotate({"again": "2"})
    assert clusters.ready()["spec"]["controlPlaneEndpoint"]["host"] == "10.6.0.10"
    clusters.remove()
    assert project.everything() == {}


def test_strangers_are_left_alone_on_a_cloud_that_ignores_filters(lab, clusters, project, start):
    shop = upstream.build(project, "somebody-elses-shop", serving=True)
    active(project)
    before, listener = project.everything(), project.one("listeners")
    with lab.switch("no-filters"):
        start()
        api = {"managedLoadBalancer": {"allowedCIDRs": ["192.0.2.0/24"]}}
        clusters.create(metadata={"annotations": {"tenure.dev/adopt": "true"}}, **MANAGED, apiServer=api)
        assert clusters.ready()["status"]["apiServerManagedLoadBalancer"]["id"] != shop["balancer"]["id"]
        clusters.remove()
    assert project.everything() == before and project.one("listeners") == listener


def test_a_cloud_without_routers_or_tags_is_taken_over_and_torn_down(lab, kube, clusters, project, start):
    network = project.create("networks", name=f"k8s-clusterapi-cluster-{kube.namespace}-web")
    with lab.switch("no-routers"), lab.switch("no-tags"):
        running = start()
        clusters.create(
            metadata={"finalizers": [FINALIZER]}, **ISOLATED, managedSecurityGroups={}, tags=["blue"]
        )
        assert clusters.ready()["status"]["network"]["id"] == network["id"]
        assert is_marker(project.one("networks")["description"])
        soon(lambda: any("spec.tags has no effect" in note for note in event_notes(kube, "web")))
        settled = project.writes()
        clusters.annotate({"again": ""})
        reconciles(project, "subnets", 1)
        soon(lambda: running.manager.idle)
        assert project.writes() == settled
        clusters.remove()
    assert project.everything() == {}


def test_a_teardown_that_is_held_up_leaves_the_subnet_routed(lab, clusters, project, start):
    running = start()
    clusters.create(**MANAGED, **FIXED)
    status = clusters.ready()["status"]
    with lab.switch("keep-subnets"):
        with lab.switch("throttle"):
            clusters.delete()
            clusters.says("Throttled", "429")
        clusters.annotate({"again": ""})
        clusters.says("OpenStackError", "PolicyNotAuthorized")
        running.stop()
    assert project.one("ports", network_id=status["network"]["id"])["device_id"] == status["router"]["id"]
    with lab.switch("no-routers"):
        project.call(
            "PUT",
            "routers",
            f"/{status['router']['id']}/remove_router_interface",
            {"subnet_id": project.one("subnets")["id"]},
        )
        start()
        clusters.says("OpenStackError", "cannot look up router", "404")
    clusters.annotate({"again": "2"})
    clusters.gone()
    assert project.everything() == {}


def test_an_empty_filter_takes_the_only_external_network_and_keeps_it_without_a_status(
    lab, kube, clusters, project, start
):
    kube.apply(secret(project.clouds_yaml(), cacert="\n"))  # As upstream's quick start makes it.
    running = start()
    clusters.create(**MANAGED, **FIXED, externalNetwork={"filter": {"name": ""}})
    assert clusters.ready()["status"]["externalNetwork"]["id"] == lab.external["id"]
    running.stop()
    kube.request("PUT", f"{clusters.path()}/status", clusters.get() | {"status": {}})
    second = lab.admin.create("networks", **{"router:external": True})
    try:
        start()
        assert clusters.ready()["status"]["externalNetwork"]["id"] == lab.external["id"]
    finally:
        lab.admin.delete("networks", second["id"])


def test_an_ipv6_cluster_on_another_port_is_reachable(clusters, project, start):
    start()
    balancer = {"allowedCIDRs": ["192.0.2.0/24", "2001:db8::/32"]}
    clusters.create(
        managedSubnets=[{"cidr": "fd00:6::/64"}],
        enableExternalNetwork=False,
        managedSecurityGroups={"allowAllInClusterTraffic": True},
        apiServer=PRIVATE | {"port": 7443, "managedLoadBalancer": balancer},
    )
    group = clusters.ready()["status"]["controlPlaneSecurityGroup"]["id"]
    rules = project.own(
        "security_group_rules", security_group_id=group, ethertype="IPv6", direction="ingress"
    )
    assert sorted(rule["port_range_min"] or 0 for rule in rules) == [0, 0, 6443, 7443]
    assert sorted(project.one("listeners")["allowed_cidrs"]) == ["2001:db8::/32", "fd00:6::/64"]


def test_an_administrator_borrows_a_floating_ip_of_another_project(lab, kube, clusters, project, start):
    other = lab.project()
    ip = other.create("floatingips", floating_network_id=lab.external["id"])
    [admin] = lab.admin.list("roles", name="admin")
    lab.admin.call("PUT", "projects", f"/{project.id}/users/{project.user_id}/roles/{admin['id']}")
    start()
    clusters.create(**MANAGED, apiServer={"floatingIP": ip["floating_ip_address"]})
    assert clusters.ready()["spec"]["controlPlaneEndpoint"]["host"] == ip["floating_ip_address"]
    clusters.remove()
    assert other.one("floatingips") == ip


def test_a_trust_builds_in_the_project_of_whoever_granted_it(lab, kube, clusters, project, start):
    trustee = lab.project()
    trust = {"trustor_user_id": project.user_id, "trustee_user_id": trustee.user_id, "impersonation": False}
    trust |= {"project_id": project.id, "roles": [{"name": "member"}]}
    url, token = f"{lab.urls['identity']}/v3/OS-TRUST/trusts", {"X-Auth-Token": project.token}
    id = send("POST", url, {"trust": trust}, token)[1]["trust"]["id"]
    login = {"user_id": trustee.user_id, "password": lab.password, "project_id": trustee.id, "trust_id": id}
    kube.apply(secret(trustee.clouds_yaml(**login)))
    start()
    clusters.create(**ISOLATED)
    assert clusters.ready()["status"]["network"]["id"] == project.one("networks")["id"]


def test_a_small_sample_of_faults_breaks_no_invariant(explore):
    report = explore(
        scenario_for(MANAGED, patience=20), faults=["crash-after", "crash-delete"], sample=2, seed=1
    )
    assert (report.plans, report.violations) == (2, [])
