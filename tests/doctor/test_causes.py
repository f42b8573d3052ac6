"""Each cause that leaves the rest of the cluster alone, staged for real."""

from datetime import UTC, datetime, timedelta

import pytest

from tenure import Meta
from tenure.testing import eventually
from tests.support.clinic import HOLD, crd, manifest, names, owned_by, pod, roots_of
from tests.support.objects import wait_for_reason
from tests.support.staging import event
from tests.support.widgets import Widget, WidgetSpec, widgets

FOREIGN = ("foreign-finalizer", HOLD)


def ready_widget(kube, **spec):
    kube.create(Widget(metadata=Meta(name="w"), spec=WidgetSpec(**spec)))
    return wait_for_reason(kube, Widget, "w", "Ready")["status"]["id"]


def create_as(kube, manager, collection, obj):
    root, plural = collection.rsplit("/", 1)
    kube.request("POST", f"{root}/namespaces/{kube.namespace}/{plural}?fieldManager={manager}", obj)


def test_a_namespace_names_its_remaining_contents(clinic, kube, namespace):
    kube.create(manifest("ConfigMap", "kept", [HOLD]), manifest("ConfigMap", "free"))
    kube.delete("Namespace", namespace)
    report = clinic.finds(f"ns/{namespace}", FOREIGN)
    assert names(report) == [f"Namespace/{namespace}", "ConfigMap/kept"]


def test_a_pod_on_a_lost_node_holds_up_everything_else_in_its_namespace(clinic, kube, namespace):
    kube.create(pod("p", nodeName="lost", terminationGracePeriodSeconds=1), manifest("ConfigMap", "later"))
    kube.delete("Namespace", namespace)
    eventually(lambda: "does not exist" in str(clinic.why(f"ns/{namespace}")["roots"]))
    report = clinic.finds(f"ns/{namespace}", ("node", "Node lost"))
    assert "pods go first" in [wait["via"] for wait in report["waits"]]


def test_foreground_deletion_waits_for_blocking_dependents_only(clinic, kube):
    owner = kube.create(manifest("ConfigMap", "owner"))
    kube.create(manifest("Secret", "blocking", [HOLD], meta=owned_by(owner)))
    kube.create(manifest("Secret", "aside", ["example.com/other"], meta=owned_by(owner, blocking=False)))
    kube.delete("ConfigMap", "owner", propagation="Foreground")
    assert names(clinic.finds("cm/owner", FOREIGN)) == ["ConfigMap/owner", "Secret/blocking"]


def test_a_foreign_finalizer_is_tied_to_its_lease_and_its_pod(clinic, kube, namespace):
    renewed = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "dns-0_5f0c", "leaseDurationSeconds": 15, "renewTime": renewed}
    lease = manifest("Lease", "lock", api="coordination.k8s.io/v1", spec=spec)
    create_as(kube, namespace, "/apis/coordination.k8s.io/v1/leases", lease)
    create_as(kube, namespace, "/api/v1/configmaps", manifest("ConfigMap", "c", [HOLD]))
    kube.delete("ConfigMap", "c")
    [root] = clinic.finds("cm/c", FOREIGN)["roots"]
    setter, lease, holder = root["evidence"]
    assert (setter, "is gone" in root["summary"]) == (f"it was set by {namespace}", True)
    assert f"Lease {namespace}/lock" in lease and "has expired" in lease
    assert holder == f"its holder Pod {namespace}/dns-0 does not exist"


def test_a_controller_without_a_lease_is_tied_to_pods_by_their_label(clinic, kube, namespace):
    kube.create(pod("p", meta={"labels": {"app.kubernetes.io/name": namespace}}))
    create_as(kube, namespace, "/api/v1/configmaps", manifest("ConfigMap", "c", [HOLD]))
    kube.delete("ConfigMap", "c")
    [root] = clinic.why("cm/c")["roots"]
    assert root["evidence"][1:] == [f"Pod {namespace}/p is labelled with that name, and is Pending"]


def test_a_name_that_many_controllers_have_ties_nothing(clinic, kube):
    lease = manifest("Lease", "lock", api="coordination.k8s.io/v1", spec={"holderIdentity": "x"})
    create_as(kube, "manager", "/apis/coordination.k8s.io/v1/leases", lease)
    create_as(kube, "manager", "/api/v1/configmaps", manifest("ConfigMap", "c", [HOLD]))
    kube.delete("ConfigMap", "c")
    [root] = clinic.why("cm/c")["roots"]
    assert root["evidence"][1:] == [
        "no Lease or pod can be tied to its controller, so it is unknown whether the controller runs"
    ]


def test_a_volume_waits_for_its_claim_and_that_for_the_scheduled_pod(clinic, kube, namespace):
    size = {"storage": "1Gi"}
    modes = {"accessModes": ["ReadWriteOnce"]}
    mounts = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    kube.create(pod("user", nodeName="n", volumes=mounts), pod("unscheduled", volumes=mounts))
    clinic.terminating(
        manifest("PersistentVolumeClaim", "data", spec={**modes, "resources": {"requests": size}})
    )
    bound = {"claimRef": {"namespace": namespace, "name": "data"}, "hostPath": {"path": "/data"}}
    clinic.terminating(manifest("PersistentVolume", namespace, spec={**modes, **bound, "capacity": size}))
    report = clinic.finds(f"pv/{namespace}", ("in-use", f"Pod {namespace}/user"))
    assert names(report) == [f"PersistentVolume/{namespace}", "PersistentVolumeClaim/data", "Pod/user"]


def test_a_load_balancer_shows_the_address_that_would_stay(clinic, kube):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    clinic.terminating(manifest("Service", "web", ["service.kubernetes.io/load-balancer-cleanup"], spec=spec))
    kube.patch(
        "Service", "web", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.9"}]}}}, status=True
    )
    report = clinic.finds("svc/web", ("load-balancer", "cloud controller"))
    assert report["waits"][0]["evidence"] == ["its address is 192.0.2.9"]


@pytest.mark.parametrize("finalizer", ["service.kubernetes.io/load-balancer-cleanup", HOLD])
@pytest.mark.parametrize("allocator", ["ipallocator", "portallocator"])
def test_an_allocators_warning_does_not_hide_why_a_service_waits(clinic, kube, finalizer, allocator):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    clinic.terminating(manifest("Service", "web", [finalizer], spec=spec))
    service, reporter = kube.get("Service", "web"), f"{allocator}-repair-controller"
    event(kube, service, "Warning", "SyncLoadBalancerFailed", "access denied", age=-1)
    event(kube, service, "Warning", "NotAllocated", "repairing", age=-2, reportingComponent=reporter)
    assert clinic.why("svc/web")["waits"][0]["evidence"] == ["SyncLoadBalancerFailed: access denied"]
    assert "warning NotAllocated: repairing" in clinic.text("svc/web")


def test_a_claim_and_the_pod_that_it_owns_are_a_cycle(clinic, kube, namespace):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = kube.create(manifest("PersistentVolumeClaim", "data", spec=spec))
    mounts = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    kube.create(pod("p", meta=owned_by(claim), nodeName="n", volumes=mounts))
    kube.delete("PersistentVolumeClaim", "data")
    claim = f"PersistentVolumeClaim {namespace}/data"
    clinic.finds("pvc/data", ("cycle", f"{claim} -> Pod {namespace}/p -> {claim}"))


def test_a_guard_leads_to_its_user_and_that_to_the_providers_refusal(clinic, kube, store, run_controllers):
    run_controllers(widgets, time_scale=0.02)
    id = ready_widget(kube)
    kube.delete("Secret", "login")
    clinic.finds("secret/login", ("in-use", f"Widget {kube.namespace}/w"))

    store.locked = True
    kube.delete(Widget, "w")
    report = clinic.finds("secret/login", ("tenure-wait", "tenure.dev/widget"))
    message, holds = report["waits"][-1]["evidence"]
    assert "deletion protection is on" in message
    assert holds == f"holds main: TaggedThings {id} in account acme"


def test_a_tenure_wait_for_a_child_leads_to_what_holds_the_child(clinic, kube, store, run_controllers):
    run_controllers(widgets, time_scale=0.02)
    ready_widget(kube, steps=("main", "child:notes"))
    kube.patch("ConfigMap", "notes", {"metadata": {"finalizers": [HOLD]}})
    kube.delete(Widget, "w")
    assert names(clinic.finds("widget/w", FOREIGN)) == ["Widget/w", "ConfigMap/notes"]


def test_a_stopped_controller_is_unknown_rather_than_its_last_word(clinic, kube, store, run_controllers):
    store.slow = True
    running = run_controllers(widgets, time_scale=0.02)
    kube.create(Widget(metadata=Meta(name="w")))
    wait_for_reason(kube, Widget, "w", "Busy")
    running.stop()
    kube.delete(Widget, "w")
    report = clinic.why("widget/w")
    assert roots_of(report) == [("unknown", "tenure.dev/widget")]
    assert report["waits"][0]["evidence"] == ["holds main: TaggedThings thing-001 in account acme"]


@pytest.mark.parametrize("finalizer", ["ipam.cluster.x-k8s.io/ReleaseAddress", HOLD])
def test_a_paused_cluster_holds_cluster_apis_finalizers_only(clinic, kube, namespace, finalizer):
    from tenure.controllers.capi.cluster import Cluster, ClusterSpec

    kube.install_crds(Cluster)
    kube.create(Cluster(metadata=Meta(name="prod"), spec=ClusterSpec(paused=True)))
    labels = {"labels": {"cluster.x-k8s.io/cluster-name": "prod"}}
    clinic.terminating(manifest("ConfigMap", "c", [finalizer], meta=labels))
    expected = FOREIGN if finalizer == HOLD else ("paused", f"Cluster {namespace}/prod")
    assert roots_of(clinic.why("cm/c")) == [expected]


def test_a_terminating_crd_names_its_objects(clinic, kube, namespace):
    group = f"{namespace}.example.com"
    kube.install_crds(crd(group, "Relic"))
    kube.create(manifest("Relic", "last", [HOLD], api=f"{group}/v1"))
    kube.delete("CustomResourceDefinition", f"relics.{group}")
    assert names(clinic.finds(f"crd/relics.{group}", FOREIGN))[1:] == ["Relic/last"]
    kube.patch(f"Relic.{group}", "last", {"metadata": {"finalizers": None}})
