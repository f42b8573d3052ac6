"""Causes that disturb a whole cluster, on a control plane of their own."""

import json
import socket

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.clinic import HOLD, crd, manifest, roots_of
from tests.support.staging import ADMISSION, deploy


@pytest.fixture(scope="module")
def control_plane():
    # The API server then dials a Service's endpoints, of which there are none, and never its cluster IP.
    with ControlPlane(apiserver_flags=["--enable-aggregator-routing"]) as plane:
        yield plane


def add_webhook(kube, operation, client, **changes):
    rule = {"operations": [operation], "apiGroups": [""], "apiVersions": ["*"], "resources": ["configmaps"]}
    hook = {
        "name": "check.example.com",
        "clientConfig": client,
        "rules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kube.apply(
        manifest("ValidatingWebhookConfiguration", kube.namespace, api=ADMISSION, webhooks=[hook | changes])
    )
    return "admission-webhook", f"ValidatingWebhookConfiguration {kube.namespace}"


def wait_until_refused(kube, method, body):
    def refused():
        path = f"/api/v1/namespaces/{kube.namespace}/configmaps/c?dryRun=All"
        try:
            kube.request(method, path, body, content_type="application/merge-patch+json")
        except Exception as error:
            return "failed calling webhook" in str(error)

    eventually(refused)


def test_a_webhook_without_endpoints_stops_finalizers_from_being_removed(clinic, kube, namespace):
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    kube.create(manifest("Service", "hook", spec={"ports": [{"port": 443}]}))
    client = {"service": {"namespace": namespace, "name": "hook"}}
    dead = add_webhook(kube, "UPDATE", client)
    wait_until_refused(kube, "PATCH", {"data": {"a": "b"}})
    report = clinic.finds("cm/c", dead, ("foreign-finalizer", HOLD))
    assert report["roots"][0]["evidence"] == [f"Service {namespace}/hook has no ready endpoint"]

    refusal = clinic.run("abandon", "cm/c", "-n", namespace, "--yes")
    assert "failed calling webhook" in str(refusal.exception)
    assert clinic.json("abandon", "--list", "-n", namespace)["tombstones"] == []

    for harmless in ({"failurePolicy": "Ignore"}, {"objectSelector": {"matchLabels": {"a": "b"}}}):
        add_webhook(kube, "UPDATE", client, **harmless)
        assert roots_of(clinic.why("cm/c")) == [("foreign-finalizer", HOLD)]


def test_a_webhook_at_a_url_is_known_dead_from_the_namespaces_complaint(clinic, kube, namespace):
    kube.create(manifest("ConfigMap", "c"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dead = add_webhook(kube, "DELETE", {"url": f"https://127.0.0.1:{deaf.getsockname()[1]}/"})
        wait_until_refused(kube, "DELETE", None)
        kube.delete("Namespace", namespace)
        [root] = clinic.finds(f"ns/{namespace}", dead)["roots"]
        kube.delete("ValidatingWebhookConfiguration", namespace)
    assert "connection refused" in root["evidence"][0]


def test_an_unavailable_api_service_holds_an_empty_namespace(clinic, kube, namespace):
    name = "v1.metrics.example.com"
    spec = {
        "group": "metrics.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 1,
    }
    spec["service"] = {"namespace": "default", "name": "gone"}
    kube.create(manifest("APIService", name, api="apiregistration.k8s.io/v1", spec=spec))
    eventually(lambda: "metrics.example.com/v1" in clinic.json("stuck", "-n", namespace)["unread"])
    kube.delete("Namespace", namespace)
    eventually(lambda: "DiscoveryFailed" in str(kube.get("Namespace", namespace)["status"]))
    [root] = clinic.finds(f"ns/{namespace}", ("api-service", f"APIService {name}"))["roots"]
    kube.delete("APIService", name)
    assert root["evidence"][0].startswith("ServiceNotFound")


def test_a_dead_conversion_webhook_is_named_though_its_objects_cannot_be_read(clinic, kube, namespace):
    kube.install_crds(crd("example.com", "Scroll", ("v1", "v2")))
    kube.create(manifest("Scroll", "s", [HOLD], api="example.com/v1"))
    client = {"service": {"namespace": "default", "name": "converter"}}
    conversion = {
        "strategy": "Webhook",
        "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]},
    }
    kube.patch("CustomResourceDefinition", "scrolls.example.com", {"spec": {"conversion": conversion}})
    kube.delete("Namespace", namespace)
    dead = "conversion-webhook", "CustomResourceDefinition scrolls.example.com"
    report = clinic.finds(f"ns/{namespace}", dead)
    assert "scrolls.example.com" in report["unread"]
    assert "Service default/converter does not exist" in report["roots"][0]["evidence"]
    assert roots_of(clinic.why("scroll/s")) == [dead]


def test_a_manager_without_a_ready_pod_is_one_root_for_its_webhooks_and_its_finalizers(
    clinic, kube, namespace
):
    kube.install_crds(crd("example.org", "Tome", ("v1",)))
    held = manifest("ConfigMap", "c", [HOLD])
    kube.request("POST", f"/api/v1/namespaces/{namespace}/configmaps?fieldManager=librarian", held)
    kube.delete("ConfigMap", "c")
    deploy(kube, "librarian", ready=False)
    kube.create(
        manifest("Service", "hook", spec={"selector": {"run": "librarian"}, "ports": [{"port": 443}]})
    )
    client = {"service": {"namespace": namespace, "name": "hook"}}
    add_webhook(kube, "UPDATE", client)
    [hook] = kube.get("ValidatingWebhookConfiguration", namespace)["webhooks"]
    hooks = [hook | {"name": f"{name}.example.com"} for name in "ab"]
    kube.create(manifest("MutatingWebhookConfiguration", namespace, api=ADMISSION, webhooks=hooks))
    down = "workload-down", f"Deployment {namespace}/librarian"
    report = clinic.finds("cm/c", down)
    assert len(report["roots"]) == 1 and "kubectl delete" not in json.dumps(report)

    kube.create(manifest("Tome", "t", ["example.org/a"], api="example.org/v1"))
    kube.delete("Tome", "t")
    spec = crd("example.org", "Tome", ("v1", "v2"))["spec"]
    webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    kube.patch("CustomResourceDefinition", "tomes.example.org", {"spec": spec})
    eventually(lambda: down in roots_of(clinic.why("tome/t")))
    assert "conversion-webhook" not in dict(roots_of(clinic.why("tome/t")))
    kube.patch("CustomResourceDefinition", "tomes.example.org", {"spec": {"conversion": None}})


def test_the_webhooks_of_a_service_that_has_gone_are_one_root(clinic, kube, namespace):
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    add_webhook(kube, "UPDATE", {"service": {"namespace": namespace, "name": "hook"}})
    [hook] = kube.get("ValidatingWebhookConfiguration", namespace)["webhooks"]
    hooks = [hook | {"name": f"{name}.example.com"} for name in "ab"]
    kube.create(manifest("MutatingWebhookConfiguration", namespace, api=ADMISSION, webhooks=hooks))
    report = clinic.finds("cm/c", ("workload-down", f"Service {namespace}/hook"), ("foreign-finalizer", HOLD))
    assert report["roots"][0]["evidence"] == [
        f"Service {namespace}/hook does not exist",
        f"it holds up MutatingWebhookConfiguration {namespace}",
        f"it holds up ValidatingWebhookConfiguration {namespace}",
    ]
