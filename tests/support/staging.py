"""Other projects' objects, in the state in which their controllers leave them. No such controller runs."""

import json
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tenure.kube.errors import ApiError
from tenure.testing import eventually
from tests.support.clinic import crd, manifest

ADMISSION = "admissionregistration.k8s.io/v1"
RBAC = "rbac.authorization.k8s.io"


def crds(*names):
    """Each name is `Kind.group`, with a leading `/` for a kind without namespaces."""
    found = []
    for name in names:
        kind, _, group = name.lstrip("/").partition(".")
        found.append(crd(group, kind, scope="Cluster" if name[0] == "/" else "Namespaced"))
        if group.endswith(".k8s.io"):
            found[-1]["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    return found


def custom(kind, name, finalizers=(), meta=None, **fields):
    kind, _, group = kind.partition(".")
    return manifest(kind, name, finalizers, api=f"{group}/v1", meta=meta, **fields)


def conditions(*rows):
    """Each row is a type, a status, a reason and a message."""
    keys = "type", "status", "reason", "message"
    return {"conditions": [{k: v for k, v in zip(keys, row, strict=True) if v} for row in rows]}


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def lease(name, age=0):
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 600, "renewTime": ago(age)}
    return manifest("Lease", name, api="coordination.k8s.io/v1", spec=spec)


def deploy(kube, name, ready=True, meta=None, **pod):
    """Its pods may do anything, unless they are given a ServiceAccount of their own."""
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "default", "namespace": kube.namespace}]
    kube.apply(manifest("ClusterRoleBinding", f"{kube.namespace}-default", api=f"{RBAC}/v1", **binding))
    labels = {"run": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "c"}], **pod}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    kube.create(manifest("Deployment", name, api="apps/v1", meta=meta, spec=spec))
    return kube.patch(
        "Deployment", name, {"status": {"replicas": 1, "readyReplicas": int(ready)}}, status=True
    )


def node(kube, name, ready, finalizers=()):
    status = conditions(
        ("Ready", "True" if ready else "Unknown", "", "" if ready else "the kubelet is silent")
    )
    return kube.create(manifest("Node", name, finalizers, status=status))


def event(kube, obj, type, reason, message, age=0, **more):
    meta = obj["metadata"]
    about = {key: meta[key] for key in ("name", "namespace", "uid") if key in meta}
    fields = {"type": type, "reason": reason, "message": message, "lastTimestamp": ago(age)}
    body = manifest("Event", f"{meta['name']}.{reason.lower()}", involvedObject=about | {"kind": obj["kind"]})
    kube.create(body | fields | more, namespace=meta.get("namespace", "default"))


def volume(name, finalizers):
    source = {"csi": {"driver": "disk.example.com", "volumeHandle": name}}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, **source}
    return manifest("PersistentVolume", name, finalizers, spec=spec)


def claim(name, finalizers):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("PersistentVolumeClaim", name, finalizers, spec=spec)


def _matching(kube, operation, resource):
    plural, _, group = resource.partition(".")
    rule = {"operations": [operation], "apiGroups": [group], "apiVersions": ["*"], "resources": [plural]}
    return rule, {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}}


def webhook(kube, operation, resource, client, name="check.example.com"):
    """For the test's namespace. Returns the subject under which the doctor names it."""
    rule, selector = _matching(kube, operation, resource)
    hook = {"name": name, "clientConfig": client, "rules": [rule], **selector}
    hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
    kube.create(manifest("ValidatingWebhookConfiguration", kube.namespace, api=ADMISSION, webhooks=[hook]))
    return f"ValidatingWebhookConfiguration {kube.namespace}"


def policy(kube, operation, resource, message):
    rule, selector = _matching(kube, operation, resource)
    name, kind = kube.namespace, "ValidatingAdmissionPolicy"
    spec = {"matchConstraints": {"resourceRules": [rule]}}
    spec["validations"] = [{"expression": "false", "message": message}]
    binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": selector}
    kube.create(manifest(kind, name, api=ADMISSION, spec=spec))
    kube.create(manifest(f"{kind}Binding", name, api=ADMISSION, spec=binding))
    return f"{kind} {name}"


async def deny(request):
    """A webhook's handler. The request's path is its message."""
    uid = json.loads(await request.read())["request"]["uid"]
    response = {"uid": uid, "allowed": False, "status": {"message": request.path[1:].replace("-", " ")}}
    return web.json_response(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )


def wait_until_refused(kube, method, path):
    """The API server takes a moment to load a new webhook or policy."""

    def refused():
        body = {"metadata": {"labels": {"a": "b"}}} if method == "PATCH" else None
        try:
            where = path.format(f"namespaces/{kube.namespace}")
            kube.request(method, f"{where}?dryRun=All", body, content_type="application/merge-patch+json")
        except ApiError as error:
            return "denied" in str(error) or "failed calling" in str(error)

    eventually(refused)


def kubeconfig_with(kube, plane, rules, path):
    """For a user with these rights in the test's namespace."""
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "r"}}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "reader", "namespace": kube.namespace}]
    kube.create(manifest("ServiceAccount", "reader"), manifest("Role", "r", api=f"{RBAC}/v1", rules=rules))
    kube.create(manifest("RoleBinding", "r", api=f"{RBAC}/v1", **binding))
    token = kube.request("POST", f"/api/v1/namespaces/{kube.namespace}/serviceaccounts/reader/token", {})
    return plane.write_kubeconfig(path, token=token["status"]["token"])
