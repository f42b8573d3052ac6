"""Another project's operator as the API server knows it. Nothing runs: a stand-in kubelet serves its log."""

import contextlib

from aiohttp import web

from tenure.testing.faults import Faults
from tenure.webhooks.certificates import serving_context
from tests.support.clinic import manifest, pod
from tests.support.staging import RBAC, ago, conditions

NODE = "stand-in"


class Kubelet:
    """Only the kubelet's log endpoint, which the real API server calls."""

    def __init__(self):
        self.logs, self.requests = {}, []

    async def handle(self, request):
        _, _, namespace, name, container = request.path.split("/")
        self.requests.append((name, dict(request.query)))
        lines = self.logs.get((namespace, name, container, "previous" in request.query))
        if lines is None:
            return web.Response(status=400, text="no such container")
        # A line is logged now, unless it comes with its age.
        aged = [line if isinstance(line, tuple) else (0, line) for line in lines]
        stamped = [f"{ago(age)} {line}" if "timestamps" in request.query else line for age, line in aged]
        body = "\n".join(stamped[-int(request.query.get("tailLines", 0)) :]).encode(errors="surrogateescape")
        return web.Response(body=(body + b"\n")[: int(request.query.get("limitBytes", 0)) or None])

    @contextlib.contextmanager
    def serving(self, plane, kube):
        tls = serving_context(b"".join(plane.authority.issue(NODE, hosts=["127.0.0.1"])))
        with Faults().serve(self.handle, tls) as port:
            status = conditions(("Ready", "True", "", ""))
            status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
            status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": port}}
            kube.create(manifest("Node", NODE, status=status))
            yield self
            kube.delete("Node", NODE)


class Operator:
    """A Deployment with one pod. It may do anything to `resources`, in the namespace `only_in` or in all."""

    def __init__(self, kube, kubelet, name, group, *resources, home="", only_in="", state="Running"):
        self.kube, self.kubelet, self.name = kube, kubelet, name
        self.home = home or f"{kube.namespace}-system"
        self.role = f"{kube.namespace}-{name}"
        if not kube.get("Namespace", self.home):
            kube.create(manifest("Namespace", self.home))
        parts = [f"{each}{part}" for each in resources for part in ("", "/status", "/finalizers")]
        rules = [{"apiGroups": [group], "resources": parts, "verbs": ["*"]}]
        scope = "" if only_in else "Cluster"
        binding = {"roleRef": {"apiGroup": RBAC, "kind": f"{scope}Role", "name": self.role}}
        binding["subjects"] = [{"kind": "ServiceAccount", "name": name, "namespace": self.home}]
        kube.create(
            manifest(f"{scope}Role", self.role, api=f"{RBAC}/v1", rules=rules),
            manifest(f"{scope}RoleBinding", self.role, api=f"{RBAC}/v1", **binding),
            namespace=only_in or None,
        )
        kube.create(manifest("ServiceAccount", name), namespace=self.home)
        self.deploy(name, state)

    def deploy(self, name, state, labels=None):
        """Another Deployment beside the operator's own is its companion."""
        labels, ready, kube = {"run": name, **(labels or {})}, state == "Running", self.kube
        own = pod(f"{name}-0", meta={"labels": labels}, nodeName=NODE, serviceAccountName=name)
        own["spec"]["terminationGracePeriodSeconds"] = 0
        template = {"metadata": {"labels": labels}, "spec": own["spec"]}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        deployment = manifest("Deployment", name, api="apps/v1", meta={"labels": labels}, spec=spec)
        kube.create(deployment, own, namespace=self.home)
        container = {"name": "c", "image": "c", "imageID": "", "ready": ready}
        container["restartCount"] = 7 if state == "CrashLoopBackOff" else 0
        container["state"] = {"running": {}} if ready else {"waiting": {"reason": state}}
        for kind, each, status in (
            ("Deployment", name, {"replicas": 1, "readyReplicas": int(ready)}),
            ("Pod", f"{name}-0", {"phase": "Running", "containerStatuses": [container]}),
        ):
            kube.patch(kind, each, {"status": status}, status=True, namespace=self.home)
        self.kubelet.logs[self.home, f"{name}-0", "c", False] = []

    def logs(self, *lines, previous=False):
        self.kubelet.logs[self.home, f"{self.name}-0", "c", previous] = list(lines)

    @property
    def deployment(self):
        return f"Deployment {self.home}/{self.name}"
