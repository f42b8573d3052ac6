"""Stuck deletions that people have reported, staged from their descriptions. Each names its report."""

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.support import staging
from tests.support.clinic import crd, manifest, owned_by, pod
from tests.support.staging import conditions, custom, deploy, event, lease, wait_until_refused

NODE_CLASS, NODE_CLAIM = "EC2NodeClass.karpenter.k8s.aws", "NodeClaim.karpenter.sh"
GATEWAY, CHALLENGE = "Gateway.gateway.networking.k8s.io", "Challenge.acme.cert-manager.io"
ENGINE, KUADRANT = "EngineImage.longhorn.io", "Kuadrant.kuadrant.io"


@pytest.fixture(scope="module")
def control_plane():
    kinds = f"/{NODE_CLASS}", f"/{NODE_CLAIM}", GATEWAY, "/GatewayClass.gateway.networking.k8s.io"
    # The API server then dials a Service's endpoints, of which there are none, and never its cluster IP.
    with ControlPlane(apiserver_flags=["--enable-aggregator-routing"]) as plane:
        Kube(plane).install_crds(*staging.crds(*kinds, CHALLENGE, ENGINE, KUADRANT))
        yield plane


def roots_text(clinic, argument, *flags):
    """What follows the tree."""
    return clinic.text(argument, *flags).partition("\n\n")[2]


def test_a_node_class_waits_for_a_disruption_budget(clinic, kube, namespace):
    """aws/karpenter-provider-aws issue 6462"""
    deploy(kube, "karpenter")
    staging.node(kube, "ip-1", ready=True, finalizers=["karpenter.sh/termination"])
    kube.create(pod("dns", meta={"labels": {"app": "dns"}}, nodeName="ip-1"))
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "dns"}}}
    kube.create(manifest("PodDisruptionBudget", "dns", api="policy/v1", spec=spec))
    kube.delete("Node", "ip-1")
    fields = {"spec": {"nodeClassRef": {"name": "default"}}, "status": {"nodeName": "ip-1"}}
    clinic.terminating(custom(NODE_CLAIM, "default-4jf2r", ["karpenter.sh/termination"], **fields))
    held = clinic.terminating(custom(NODE_CLASS, "default", ["karpenter.k8s.aws/termination"]))
    message = "Waiting on NodeClaim termination for default-4jf2r"
    event(kube, held, "Normal", "WaitingOnNodeClaimTermination", message, age=-1)
    assert message in clinic.text("ec2nodeclass/default")
    clinic.finds("ec2nodeclass/default", ("disruption-budget", f"PodDisruptionBudget {namespace}/dns"))


def test_a_ready_node_cannot_tear_down_a_pods_network(clinic, kube):
    """projectcalico/calico issue 7272"""
    staging.node(kube, "w2", ready=True)
    held = clinic.terminating(pod("dns", nodeName="w2", terminationGracePeriodSeconds=1))
    event(kube, held, "Warning", "FailedKillPod", "the network plugin cannot be reached", age=-2)
    eventually(lambda: kube.get("Pod", "dns")["metadata"]["deletionTimestamp"] < staging.ago(1))
    told = clinic.text("pod/dns")
    assert "the network plugin cannot be reached" in told and "its pod has FailedKillPod" in told


def test_a_webhook_keeps_an_ingress_whose_class_has_gone(clinic, kube, denier):
    """kubernetes-sigs/aws-load-balancer-controller issue 4341"""
    kube.create(lease("aws-load-balancer-controller-leader"))
    spec = {"ingressClassName": "alb", "defaultBackend": {"service": {"name": "s", "port": {"number": 80}}}}
    clinic.terminating(
        manifest("Ingress", "web", ["ingress.k8s.aws/resources"], "networking.k8s.io/v1", spec=spec)
    )
    hook = staging.webhook(kube, "UPDATE", "ingresses.networking.k8s.io", denier("invalid ingress class"))
    wait_until_refused(kube, "PATCH", "/apis/networking.k8s.io/v1/{}/ingresses/web")
    told = clinic.text("ingress/web")
    assert "IngressClass does not exist" in told and hook in told and "abandon" not in told
    assert "invalid ingress class" in roots_text(clinic, "ingress/web", "--probe")


def test_a_gateway_is_ignored_once_its_class_has_gone(clinic, kube):
    """aws/aws-application-networking-k8s issue 115"""
    clinic.terminating(
        custom(GATEWAY, "g", ["gateway.k8s.aws/resources"], spec={"gatewayClassName": "lattice"})
    )
    told = roots_text(clinic, "gateway/g")
    assert "put the GatewayClass back" in told and "abandon" not in told


def test_a_volumes_driver_cannot_delete_it(clinic, kube):
    """kubernetes-csi/external-provisioner issue 1277"""
    finalizer = "external-provisioner.volume.kubernetes.io/finalizer"
    held = clinic.terminating(staging.volume("efs", [finalizer]))
    kube.patch("PersistentVolume", "efs", {"metadata": {"finalizers": [finalizer]}})
    event(kube, held, "Warning", "VolumeFailedDelete", "the access point was not found", age=-1)
    told = clinic.text("pv/efs")
    assert "the access point was not found" in told and "abandon" not in told


def test_longhorns_webhook_went_before_its_objects(clinic, kube, namespace):
    """longhorn/longhorn issue 5319"""
    kube.create(custom(ENGINE, "e", ["longhorn.io"]))
    service = {"service": {"namespace": namespace, "name": "longhorn-admission-webhook"}}
    hook = staging.webhook(kube, "*", "engineimages.longhorn.io", service, "validator.longhorn.io")
    wait_until_refused(kube, "DELETE", "/apis/longhorn.io/v1/{}/engineimages/e")
    kube.delete("Namespace", namespace)
    eventually(lambda: "failed calling" in str(kube.get("Namespace", namespace)))
    assert f"[admission-webhook] {hook}" in roots_text(clinic, f"ns/{namespace}")


def test_cert_manager_went_before_its_challenge(clinic, kube, namespace):
    """cert-manager/cert-manager issue 3474"""
    deploy(kube, "cert-manager")
    status = {"state": "pending", "reason": "the self check got status 503"}
    kube.create(custom(CHALLENGE, "c", ["finalizer.acme.cert-manager.io"], status=status))
    kube.delete("Namespace", namespace)
    eventually(lambda: "finalizers remaining" in str(kube.get("Namespace", namespace)))
    told = clinic.text(f"ns/{namespace}")
    assert "(cert-manager) is gone" in told and "status 503" in told


def test_a_stopped_kopf_operator_holds_a_namespace(clinic, kube, namespace):
    """rgeraskin/remove-empty-ns-operator issue 5"""
    kube.patch("Namespace", namespace, {"metadata": {"finalizers": ["kopf.zalando.org/KopfFinalizerMarker"]}})
    kube.delete("Namespace", namespace)
    eventually(lambda: not kube.get("Namespace", namespace)["spec"].get("finalizers"))
    assert "start the operator that watches this kind" in roots_text(clinic, f"ns/{namespace}")


def test_a_running_operator_has_stopped_looking_at_its_object(clinic, kube):
    """Kuadrant/kuadrant-operator issue 169"""
    kube.create(lease("f139389e.kuadrant.io"))
    status = conditions(("Ready", "False", "ReconcilliationError", "the IstioOperator was not found"))
    status["conditions"][0]["lastTransitionTime"] = staging.ago(8000)
    clinic.terminating(
        custom(KUADRANT, "k", ["kuadrant.io/finalizer"], status=status | {"observedGeneration": 1})
    )
    told = clinic.text("kuadrant/k")
    assert "(from before the deletion)" in told and "restart it" in told and "abandon" not in told


def test_a_broken_conversion_webhook_stops_the_garbage_collector(clinic, kube, control_plane):
    """kubernetes/kubernetes issue 101078. Newer collectors carry on, so this stops it, and runs last."""
    kube.install_crds(crd("example.com", "Scroll", ("v1", "v2")))
    control_plane.stop_controller_manager()
    kube.create(manifest("Scroll", "s", api="example.com/v1"))
    client = {"service": {"namespace": "default", "name": "converter"}}
    conversion = {
        "strategy": "Webhook",
        "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]},
    }
    kube.patch("CustomResourceDefinition", "scrolls.example.com", {"spec": {"conversion": conversion}})
    kube.create(pod("p", meta=owned_by(deploy(kube, "web"))))
    kube.delete("Deployment", "web", propagation="Foreground")
    clinic.finds("deploy/web", ("conversion-webhook", "CustomResourceDefinition scrolls.example.com"))
