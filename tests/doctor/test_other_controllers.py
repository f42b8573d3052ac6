"""What the doctor makes of other projects' controllers, whether it knows them or not."""

import json

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.support import staging
from tests.support.clinic import HOLD, manifest, names, owned_by, pod, roots_of
from tests.support.staging import RBAC, conditions, custom, deploy, event, lease, wait_until_refused

CLUSTER, MACHINE = "Cluster.cluster.x-k8s.io", "Machine.cluster.x-k8s.io"
SERVER = "AWSMachine.infrastructure.cluster.x-k8s.io"
APPLICATION, KUSTOMIZATION = "Application.argoproj.io", "Kustomization.kustomize.toolkit.fluxcd.io"
REVISION, QUEUE = "ProviderRevision.pkg.crossplane.io", "Queue.sqs.aws.upbound.io"
CEPH, POOL = "CephCluster.ceph.rook.io", "CephBlockPool.ceph.rook.io"
SNAPSHOT, DEPOT = "VolumeSnapshot.snapshot.storage.k8s.io", "Depot.store.example.org"
ARGO, FLUX = "resources-finalizer.argocd.argoproj.io", "finalizers.fluxcd.io"
MANAGED, STORE = "finalizer.managedresource.crossplane.io", "store.example.org/cleanup"
JOB = "batch.kubernetes.io/job-tracking"
PROBE = ("--probe",)


@pytest.fixture(scope="module")
def control_plane():
    kinds = CLUSTER, MACHINE, SERVER, APPLICATION, KUSTOMIZATION, f"/{REVISION}", f"/{QUEUE}", CEPH, POOL
    with ControlPlane() as plane:
        Kube(plane).install_crds(*staging.crds(*kinds, SNAPSHOT, DEPOT))
        yield plane


def root_of(report):
    [root] = report["roots"]
    return root


def test_a_cluster_leads_through_its_machine_to_the_providers_error(clinic, kube):
    kube.create(lease("controller-leader-election-capi"), lease("controller-leader-elect-capa"))
    waiting = conditions(("Deleting", "True", "WaitingForWorkersDeletion", "* Machines: m\n* Pools: none"))
    cluster = clinic.terminating(custom(CLUSTER, "prod", ["cluster.cluster.x-k8s.io"], status=waiting))
    mirrored = conditions(("InfrastructureReady", "False", "DeletingFailed", "* Ready: it is protected"))
    machine = custom(MACHINE, "m", ["machine.cluster.x-k8s.io"], owned_by(cluster), status=mirrored)
    machine = clinic.terminating(machine)
    finalizer, failed = "awsmachine.infrastructure.cluster.x-k8s.io", ("DeletingFailed", "it is protected")
    status = conditions(("InstanceReady", "False", *failed))
    clinic.terminating(custom(SERVER, "m", [finalizer], owned_by(machine), status=status))
    report = clinic.finds("cluster.cluster.x-k8s.io/prod", ("foreign-finalizer", finalizer))
    assert names(report) == ["Cluster/prod", "Machine/m", "AWSMachine/m"]
    assert root_of(report)["summary"].endswith("appears to be running; the object reports DeletingFailed")
    told = clinic.text("cluster.cluster.x-k8s.io/prod")
    assert "it is protected" in told and "  | * Pools: none" in told and "abandon" not in told

    shown = clinic.run("abandon", "cluster.cluster.x-k8s.io/prod", "-n", clinic.namespace).stdout
    assert "the cluster's servers" in shown and "appears to be running" in shown
    plan = clinic.json("abandon", "cluster.cluster.x-k8s.io/prod", "-n", clinic.namespace)
    assert [each["kind"] for each in plan["dependents"]] == ["Machine", "AWSMachine"]
    assert (plan["known"]["project"], plan["removed"]) == ("Cluster API", False)


def test_an_applications_deletion_error_is_quoted_and_its_resources_are_followed(clinic, kube, namespace):
    deploy(kube, "argocd-application-controller")
    status = conditions(("DeletionError", "", "", "no such project"))
    clinic.terminating(custom(APPLICATION, "shop", [ARGO], status=status))
    assert root_of(clinic.why("application/shop"))["summary"].endswith("the object reports DeletionError")
    assert "DeletionError: no such project" in clinic.text("application/shop")
    assert "no such project" in clinic.run("stuck", "-n", namespace, "--older-than", "0s").stdout

    clinic.terminating(manifest("ConfigMap", "held", [HOLD]))
    kube.create(manifest("ConfigMap", "living"))
    listed = [{"kind": "ConfigMap", "namespace": namespace, "name": name} for name in ("held", "living")]
    for name, place in (("here", "in-cluster"), ("far", "edge")):
        fields = {"spec": {"destination": {"name": place}}, "status": {"resources": listed}}
        clinic.terminating(custom(APPLICATION, name, [ARGO], **fields))
    assert names(clinic.finds("application/here", ("foreign-finalizer", HOLD)))[1:] == ["ConfigMap/held"]
    assert names(clinic.why("application/far")) == ["Application/far"]
    assert "living, which it applied" in clinic.run("abandon", "application/here", "-n", namespace).stdout


def test_a_crossplane_provider_that_fails_is_told_from_one_that_is_gone(clinic, kube):
    revision = kube.create(custom(REVISION, "sqs-1"))
    deploy(kube, "sqs-1", meta=owned_by(revision, blocking=False))
    kube.patch("CustomResourceDefinition", "queues.sqs.aws.upbound.io", {"metadata": owned_by(revision)})
    status = conditions(("Synced", "False", "ReconcileError", "access denied"), ("Ready", "True", "", "fine"))
    clinic.terminating(custom(QUEUE, "q", [MANAGED], status=status))
    told = clinic.text("queue/q")
    assert "Synced=False (ReconcileError): access denied" in told and "appears to be running" in told
    assert "fine" not in told and "abandon" not in told

    kube.delete(REVISION, "sqs-1")
    eventually(lambda: kube.get("Deployment", "sqs-1") is None)
    root = root_of(clinic.why("queue/q"))
    assert "is gone" in root["summary"] and "abandon" in root["nextStep"]
    assert "ProviderRevision sqs-1, which installed the CRD, does not exist" in root["evidence"]


def test_rooks_blocked_deletion_is_quoted_where_no_event_can_be_made(clinic, kube, namespace):
    kube.create(lease("rook-ceph-operator"), namespace="default")
    message = "it will not be deleted until all dependents are removed: CephBlockPool: [fast]"
    blocked = conditions(("DeletionIsBlocked", "True", "ObjectHasDependents", message))
    kube.create(custom(CEPH, "ceph", ["cephcluster.ceph.rook.io"], status=blocked))
    images = conditions(("DeletionIsBlocked", "True", "PoolNotEmpty", "it has 3 images"))
    kube.create(custom(POOL, "fast", ["cephblockpool.ceph.rook.io"], status=images))
    kube.delete("Namespace", namespace)
    root = "foreign-finalizer", "cephblockpool.ceph.rook.io"
    eventually(lambda: "finalizers remaining" in clinic.text(f"ns/{namespace}"))
    assert names(clinic.finds("cephcluster/ceph", root)) == ["CephCluster/ceph", "CephBlockPool/fast"]
    told = clinic.text(f"ns/{namespace}")
    assert message in told and "it has 3 images" in told and "abandon" not in told
    kube.delete("Lease", "rook-ceph-operator", namespace="default")


def test_flux_is_gone_once_its_own_namespace_is_deleted(clinic, kube, namespace):
    kube.create(custom(KUSTOMIZATION, "apps", [FLUX]))
    deploy(kube, "kustomize-controller", ready=False)
    crashing = {
        "name": "c",
        "image": "c",
        "imageID": "",
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    }
    kube.create(pod("p", meta={"labels": {"run": "kustomize-controller"}}))
    kube.patch("Pod", "p", {"status": {"containerStatuses": [crashing]}}, status=True)
    kube.delete(KUSTOMIZATION, "apps")
    told = clinic.text("kustomization/apps")
    assert "(Flux) is not running" in told and "CrashLoopBackOff" in told and "abandon" not in told

    kube.delete("Namespace", namespace)
    eventually(lambda: not kube.list("Deployment") and not kube.list("Pod"))
    assert (
        "(Flux) is gone" in root_of(clinic.finds(f"ns/{namespace}", ("foreign-finalizer", FLUX)))["summary"]
    )


def test_an_unheard_of_operator_is_found_by_its_rights_and_missed_when_it_goes(clinic, kube, namespace):
    rules = [
        {
            "apiGroups": ["store.example.org"],
            "resources": ["depots", "depots/finalizers"],
            "verbs": ["update"],
        }
    ]
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": namespace}}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "keeper", "namespace": namespace}]
    kube.create(manifest("ClusterRole", namespace, api=f"{RBAC}/v1", rules=rules))
    kube.create(manifest("ClusterRoleBinding", namespace, api=f"{RBAC}/v1", **binding))
    kube.create(manifest("ServiceAccount", "keeper"))
    deploy(kube, "anything", serviceAccountName="keeper")
    clinic.terminating(custom(DEPOT, "d", [STORE], spec={"login": {"secretRef": {"name": "key"}}}))
    told = clinic.text("depot/d")
    assert "appears to be running; the object's Secret does not exist" in told and "abandon" not in told
    assert f"spec.login.secretRef names Secret {namespace}/key, which does not exist" in told

    kube.delete("Deployment", "anything")
    kube.delete("ServiceAccount", "keeper")
    assert "is gone" in root_of(clinic.why("depot/d"))["summary"]
    # Something that still reports on the object is alive, wherever it runs.
    event(kube, kube.get(DEPOT, "d"), "Normal", "Emptying", "3 shelves are left", age=-1)
    assert "abandon" not in clinic.text("depot/d")
    kube.delete("ClusterRoleBinding", namespace)


@pytest.mark.parametrize(("age", "offers_force"), [(0, False), (7200, True)])
def test_force_is_offered_only_once_the_lease_has_long_expired(clinic, kube, namespace, age, offers_force):
    domain = f"{namespace}.example.com"
    kube.create(lease(f"lock.{domain}", age))
    clinic.terminating(manifest("ConfigMap", "c", [f"{domain}/hold"]))
    assert ("abandon" in clinic.text("cm/c")) == offers_force


def test_a_controller_is_not_called_gone_by_someone_who_cannot_see_it(clinic, kube, proxy):
    clinic.terminating(manifest("ConfigMap", "c", ["ceph.rook.io/disaster-protection"]))
    assert "is gone" in clinic.text("cm/c")
    proxy.answer("GET", "daemonsets", 403)
    clinic.kubeconfig = proxy.kubeconfig
    told = clinic.text("cm/c")
    assert "is gone" not in told and "abandon" not in told and "daemonsets.apps: forbidden" in told


def test_everything_that_describe_shows_of_a_wait_is_shown(clinic, kube):
    status = conditions(("Shelved", "True", "", "an odd condition"), ("Degraded", "False", "", "fine"))
    status |= {"phase": "Emptying", "sites": [{"lastError": "site a is away"}], "count": 3}
    depot = clinic.terminating(custom(DEPOT, "d", [HOLD], status=status))
    event(kube, depot, "Warning", "NoLogin", "an old warning", age=600)
    event(kube, depot, "Normal", "Filled", "history", age=600)
    event(kube, depot, "Normal", "Waiting", "a new remark", age=-1)
    assert clinic.why("depot/d")["objects"][0]["says"] == [
        "Shelved=True: an odd condition",
        "status.sites[0].lastError: site a is away",
        "status.phase: Emptying",
        "event Waiting: a new remark",
        "warning NoLogin (from before the deletion): an old warning",
    ]


def test_the_evidence_in_json_quotes_the_object_and_the_text_says_it_once(clinic, kube):
    status = conditions(("Ready", "False", "Emptying", "three shelves are left"))
    depot = clinic.terminating(custom(DEPOT, "d", [HOLD], status=status))
    event(kube, depot, "Warning", "NoLogin", "the key was refused", age=-1)
    quoted = ["NoLogin: the key was refused", "its Ready condition says: three shelves are left"]
    assert clinic.why("depot/d")["waits"][0]["evidence"] == quoted
    stuck = "stuck", "-n", clinic.namespace, "--older-than", "0s"
    assert json.loads(clinic.run(*stuck, "-o", "json").stdout)["roots"][0]["objects"][0]["evidence"] == quoted
    for told in clinic.text("depot/d"), clinic.run(*stuck).stdout:
        assert (told.count("the key was refused"), told.count("three shelves are left")) == (1, 1)


def test_only_terminating_dependents_are_followed_and_abandon_lists_them_all(clinic, kube):
    owner = clinic.terminating(manifest("ConfigMap", "owner", ["example.com/owner"]))
    kube.create(manifest("Secret", "living", meta=owned_by(owner)))
    clinic.terminating(manifest("Secret", "going", [HOLD], meta=owned_by(owner)))
    assert names(clinic.finds("cm/owner", ("foreign-finalizer", HOLD))) == ["ConfigMap/owner", "Secret/going"]
    shown = clinic.run("abandon", "cm/owner", "-n", clinic.namespace).stdout
    assert "going, which it waits for" in shown and f"- Secret {clinic.namespace}/living\n" in shown


def test_an_operator_that_left_no_trace_may_have_gone_with_the_namespace(clinic, kube, namespace):
    kube.create(custom(DEPOT, "d", [HOLD], spec={"storeConfigSecret": "key", "clientSecret": "hunter2"}))
    kube.delete(DEPOT, "d")
    told = clinic.text("depot/d")
    assert f"Secret {namespace}/key, which does not exist" in told and "hunter2" not in told
    kube.delete("Namespace", namespace)
    assert "may have been deleted with this namespace" in root_of(clinic.why("depot/d"))["summary"]


def test_a_living_object_leads_to_what_its_message_names(clinic, kube):
    clinic.terminating(manifest("ConfigMap", "shelf", [HOLD]))
    kube.create(custom(DEPOT, "d", status=conditions(("Ready", "False", "", 'ConfigMap "shelf" is going'))))
    assert names(clinic.finds("depot/d", ("foreign-finalizer", HOLD))) == ["Depot/d", "ConfigMap/shelf"]


def test_a_volume_names_its_leftover_attachment(clinic, kube, namespace):
    for name in (namespace, "another"):
        spec = {"attacher": "disk.example.com", "nodeName": "lost", "source": {"persistentVolumeName": name}}
        kube.create(manifest("VolumeAttachment", name, api="storage.k8s.io/v1", spec=spec))
    clinic.terminating(staging.volume(namespace, ["external-attacher/disk-example-com"]))
    kube.patch(
        "PersistentVolume", namespace, {"metadata": {"finalizers": ["external-attacher/disk-example-com"]}}
    )
    clinic.finds(f"pv/{namespace}", ("in-use", f"VolumeAttachment {namespace}"))
    assert "names Node lost, which does not exist" in clinic.text(f"pv/{namespace}")


def test_a_claim_names_the_snapshot_that_never_became_ready(clinic, kube, namespace):
    deploy(kube, "snapshot-controller")
    finalizer, spec = (
        "snapshot.storage.kubernetes.io/pvc-as-source-protection",
        {"persistentVolumeClaimName": "data"},
    )
    kube.create(custom(SNAPSHOT, "done", spec={"source": spec}, status={"readyToUse": True}))
    kube.create(custom(SNAPSHOT, "never", spec={"source": spec}, status={"error": {"message": "no class"}}))
    clinic.terminating(staging.claim("data", [finalizer]))
    kube.patch("PersistentVolumeClaim", "data", {"metadata": {"finalizers": [finalizer]}})
    clinic.finds("pvc/data", ("in-use", f"VolumeSnapshot {namespace}/never"))
    assert "status.error.message: no class" in clinic.text("pvc/data")


def test_a_pod_with_a_finalizer_waits_for_its_dead_node_too(clinic, kube):
    staging.node(kube, "dead", ready=False)
    clinic.terminating(pod("p", [HOLD], nodeName="dead"))
    clinic.finds("pod/p", ("foreign-finalizer", HOLD), ("node", "Node dead"))
    assert "it is not ready" in clinic.text("pod/p")


def test_a_failing_readiness_probe_is_no_fault_of_a_pod_that_is_stopping(clinic, kube):
    staging.node(kube, "well", ready=True)
    stopping = clinic.terminating(pod("p", nodeName="well", terminationGracePeriodSeconds=600))
    event(kube, stopping, "Warning", "Unhealthy", "the readiness probe failed", age=-1)
    assert root_of(clinic.why("pod/p"))["nextStep"] == "wait"
    assert "warning Unhealthy: the readiness probe failed" in clinic.text("pod/p")


@pytest.fixture(params=["webhook", "policy"])
def forbid(request, kube, denier):
    def install(operation, resource):
        if request.param == "webhook":
            return "admission-denial", staging.webhook(kube, operation, resource, denier("not on Fridays"))
        return "admission-denial", staging.policy(kube, operation, resource, "not on Fridays")

    return install


def test_a_denied_delete_is_named_from_the_namespaces_complaint(clinic, kube, namespace, forbid):
    kube.create(manifest("ConfigMap", "c"))
    denial = forbid("DELETE", "configmaps")
    wait_until_refused(kube, "DELETE", "/api/v1/{}/configmaps/c")
    assert roots_of(clinic.why("cm/c")) == []
    clinic.finds("cm/c", denial, flags=PROBE)
    kube.delete("Namespace", namespace)
    assert "not on Fridays" in root_of(clinic.finds(f"ns/{namespace}", denial))["evidence"][0]
    assert "kube-controller-manager" not in clinic.text(f"ns/{namespace}")


def test_a_denied_removal_of_a_job_pods_finalizer_is_suspected_and_then_probed(
    clinic, kube, namespace, forbid
):
    clinic.terminating(pod("p", [JOB]))
    denial = forbid("UPDATE", "pods")
    wait_until_refused(kube, "PATCH", "/api/v1/{}/pods/p")
    root = root_of(clinic.why("pod/p"))
    assert f"{denial[1]} may be denying" in root["summary"] and "--probe" in root["nextStep"]
    assert "not on Fridays" in root_of(clinic.finds("pod/p", denial, flags=PROBE))["evidence"][0]
    assert roots_of(clinic.json("stuck", "-n", namespace, "--older-than", "0s", *PROBE)) == [denial]


def test_a_probe_that_is_admitted_changes_nothing(clinic, kube, namespace):
    clinic.terminating(manifest("ConfigMap", "held", [HOLD]))
    kube.create(manifest("ConfigMap", "living"), custom(DEPOT, "d"), pod("p", nodeName="n"))
    everything = {
        "ConfigMap": ("held", "living"),
        "Depot": ("d",),
        "Pod": ("p",),
        "Namespace": (namespace,),
        "CustomResourceDefinition": ("depots.store.example.org",),
    }
    for kind, name in ((kind, name) for kind, each in everything.items() for name in each):
        before = kube.get(kind, name)
        report = clinic.why(f"{kind}/{name}", *PROBE)
        assert kube.get(kind, name) == before
        assert not report["unread"] and "admission" not in str(report["roots"])


def test_a_probe_without_the_right_to_write_blames_nobody(clinic, kube, namespace, control_plane, tmp_path):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}]
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    clinic.kubeconfig = staging.kubeconfig_with(kube, control_plane, rules, tmp_path / "reader")
    report = clinic.why("cm/c", *PROBE)
    assert roots_of(report) == [("foreign-finalizer", HOLD)]
    assert report["unread"]["dry runs on configmaps"] == "forbidden"


def test_a_living_object_leads_to_what_it_owns_and_what_that_lacks(clinic, kube, namespace):
    owner = deploy(kube, "web", ready=False)
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    volumes.append({"name": "s", "secret": {"secretName": "extra", "optional": True}})
    kube.create(pod("p", meta=owned_by(owner), volumes=volumes), staging.claim("data", []))
    kube.patch("PersistentVolumeClaim", "data", {"spec": {"storageClassName": "fast"}})
    report = clinic.finds("deploy/web", ("missing", "StorageClass fast"))
    assert names(report) == ["Deployment/web", "Pod/p", "PersistentVolumeClaim/data"]


def test_no_dry_run_goes_to_a_server_that_might_carry_it_out(clinic, kube, proxy):
    kube.create(manifest("NetworkPolicy", "n", api="networking.k8s.io/v1", spec={}))
    proxy.answer("GET", "apiservices", 403)
    clinic.kubeconfig = proxy.kubeconfig
    unread = clinic.why("netpol/n", *PROBE)["unread"]
    assert unread["dry runs on networkpolicies.networking.k8s.io"].startswith("not sent")
