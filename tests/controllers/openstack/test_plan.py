"""A plan says what the OpenStack controller then does."""

from tenure import Namespace
from tenure.controllers.openstack.drivers.marks import marker_of
from tenure.testing import eventually
from tests.support.openstack import upstream
from tests.support.openstack.clusters import BALANCED, FINALIZER, KIND, PATIENCE, manifest
from tests.support.planning import fields, reasons


def ids(plan, action):
    return {change.id for change in plan.changes if change.action == action}


def test_a_switch_an_edit_and_a_deletion_go_as_planned(kube, clusters, project, start, plan):
    base = f"{kube.namespace}-web"
    built, groups = upstream.build(project, base, serving=True), upstream.add_groups(project, base)
    endpoint = {"host": built["ip"]["floating_ip_address"], "port": 6443}
    spec = BALANCED | {"managedSecurityGroups": {}, "controlPlaneEndpoint": endpoint}
    clusters.create(metadata={"finalizers": [FINALIZER]}, **spec)
    kube.patch(KIND, "web", {"status": upstream.status_of(built, groups)}, status=True)
    eventually(lambda: project.one("loadbalancers")["provisioning_status"] == "ACTIVE", PATIENCE)
    switch = plan()
    assert (switch.unknown, {change.action for change in switch.changes}) == ([], {"adopt"})
    with start():
        clusters.ready()
    marked = {each["id"] for each in project.everything().values() if marker_of(each)}
    assert ids(switch, "adopt") == marked and len(marked) == 8
    settled = plan()
    assert (settled.changes, settled.unknown, settled.unchanged) == ([], [], 1)

    rule = {"name": "dns", "direction": "ingress", "protocol": "udp", "portRangeMin": 53, "portRangeMax": 53}
    edit = {
        "managedSubnets": [{"cidr": "10.6.0.0/24", "dnsNameservers": ["10.0.0.2"]}],
        "managedSecurityGroups": {"workerNodesSecurityGroupRules": [rule]},
        "apiServer": {"managedLoadBalancer": {"monitor": {"delay": 20}}},
    }
    edited = plan(apply=[manifest(**spec | edit)])
    assert (set(reasons(edited)), edited.is_safe) == ({"AfterUpdate"}, True)
    assert fields(edited) == {
        built["subnet"]["id"]: [("managedSubnets[0].dnsNameservers", [], ["10.0.0.2"])],
        f"set the rules of {groups['worker']['name']}": [
            ("rules", None, "ingress IPv4 udp 53 from anywhere")
        ],
        built["balancer"]["id"]: [("ports[6443].monitor.delay", 10, 20)],
    }
    before = len(project.writes())
    clusters.change(**edit)
    with start():
        clusters.ready()
    assert [(method, path.rpartition("/")[2]) for method, path in project.writes()[before:]] == [
        ("POST", "security-group-rules"),
        ("PUT", built["subnet"]["id"]),
        ("PUT", project.one("healthmonitors", delay=20)["id"]),
    ]

    deletion = plan(delete=[(Namespace, kube.namespace)])
    assert (ids(deletion, "delete"), deletion.unknown, deletion.is_safe) == (marked, [], False)
    before = len(project.writes())
    with start():
        kube.delete(Namespace, kube.namespace)
        clusters.gone()
    deleted = [path.rpartition("/")[2] for method, path in project.writes()[before:] if method == "DELETE"]
    assert list(dict.fromkeys(deleted)) == [change.id for change in deletion.changes]
    assert project.everything() == {}
