"""The objects of an installation, in the order in which to apply them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from tenure.install.rbac import LEASES, Rule, controller_rules, read_only, rule, rules_elsewhere
from tenure.install.ring import SHARDER, ring_spec, sharder_rules
from tenure.kube.errors import TenureError
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.declare.controller import Controller
from tenure.targets import kinds_of
from tenure.webhooks.certificates import secret_name, service_hosts
from tenure.webhooks.registration import (
    Endpoint,
    configurations,
    crd_with_conversion,
    kinds_to_protect,
    kinds_with_resources,
)

Json = dict[str, Any]

RESOURCES = {"requests": {"cpu": "100m", "memory": "192Mi"}, "limits": {"memory": "1Gi"}}

NODES = {"kubernetes.io/os": "linux"}

_RBAC = "rbac.authorization.k8s.io"
_CERTIFICATES = "/etc/tenure/webhooks"
# `tenure plan --delete` follows owner references through these.
_CLUSTER_API_OWNERS = (
    ("cluster.x-k8s.io", "clusterclasses"),
    ("cluster.x-k8s.io", "machinedeployments"),
    ("cluster.x-k8s.io", "machinepools"),
    ("cluster.x-k8s.io", "machines"),
    ("cluster.x-k8s.io", "machinesets"),
    ("controlplane.cluster.x-k8s.io", "kubeadmcontrolplanes"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Installation:
    name: str
    namespace: str
    image: str
    controllers: Sequence[Controller[Any]]
    arguments: Sequence[str]
    """For `tenure run`: the targets, and their own flags."""
    replicas: int = 2
    crds: bool = True
    webhooks: Literal["self-managed", "cert-manager", "off"] = "self-managed"
    webhook_port: int = 9443
    host_network: bool = False
    keep_ledger: bool = False
    insists_on_webhooks: bool = False
    """Whether to run webhooks even if their only job is to refuse the deletion of protected objects."""
    namespaced: bool = False
    """Serves its own namespace only, with Roles. It has no webhooks, and its Namespace exists already."""
    sharded: bool = False
    shard_system_namespaces: bool = False

    def objects(self) -> list[Json]:
        kinds = sorted((k for k in kinds_of(self.controllers) if k.origin == "own"), key=lambda k: k.crd_name)
        keeps = kinds_with_resources(self.controllers) if self.keep_ledger else ()
        endpoint = Endpoint(self.name, self.namespace, keeps=keeps)
        if self.insists_on_webhooks or configurations(kinds, endpoint):
            endpoint = dataclasses.replace(endpoint, protects=kinds_to_protect(self.controllers))
        configured = configurations(kinds, endpoint, even_empty=True) if self.webhooks != "off" else []
        hooks = [configuration for configuration in configured if configuration["webhooks"]]
        crds = [
            crd_with_conversion(kind, endpoint) if hooks else crd_for(kind) for kind in kinds if self.crds
        ]
        callers = [*hooks, *(crd for crd in crds if "conversion" in crd["spec"])]
        cluster_rules = controller_rules(self.controllers)
        own_rules = [LEASES]
        if hooks and (converted := [kind.crd_name for kind in kinds if kind.older]):
            cluster_rules += [
                rule("apiextensions.k8s.io", "customresourcedefinitions", ["get", "patch"], converted),
                rule("apiextensions.k8s.io", "customresourcedefinitions/status", ["patch"], converted),
            ]
        certificate: list[Json] = []
        if hooks and self.webhooks == "self-managed":
            certificate = [self._object("v1", "Secret", name=secret_name(self.name))]
            own_rules.append(rule("", "secrets", ["get", "patch"], [secret_name(self.name)]))
            plurals = [hook["kind"].lower() + "s" for hook in hooks]
            cluster_rules += [
                rule("admissionregistration.k8s.io", p, ["get", "patch"], [self.name]) for p in plurals
            ]
        elif hooks:
            certificate = list(self._for_cert_manager(endpoint))
            for caller in callers:
                source = {"cert-manager.io/inject-ca-from": f"{self.namespace}/{self.name}"}
                caller["metadata"]["annotations"] = caller["metadata"].get("annotations", {}) | source
        if self.namespaced:
            place, grants = [], [*self._roles_only()]
        else:
            place = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}]
            grants = [*self._grant("ClusterRole", cluster_rules), *self._grant("Role", own_rules)]
        return [
            *map(never_pruned, place),
            *map(never_pruned, crds),
            self._object("v1", "ServiceAccount"),
            *grants,
            *(self._ring() if self.sharded else ()),
            *certificate,
            self._service(webhooks=bool(hooks)),
            self._deployment(webhooks=bool(hooks)),
            self._object(
                "policy/v1", "PodDisruptionBudget", spec={"maxUnavailable": 1, "selector": self._selector}
            ),
            *configured,
        ]

    def planner(self) -> list[Json]:
        """An account with which `tenure plan` can read what the controllers read, and write nothing."""
        reads = read_only(controller_rules(self.controllers, for_role=self.namespaced))
        if not self.namespaced:
            reads.append(rule("", "namespaces", ["list"]))  # For `--prune`.
        if any(kind.group == "cluster.x-k8s.io" for kind in kinds_of(self.controllers)):
            reads += [rule(group, plural, ["get"]) for group, plural in _CLUSTER_API_OWNERS]
        grants = [*self._grant("Role" if self.namespaced else "ClusterRole", reads)]
        if self.namespaced:
            for namespace, rules in rules_elsewhere(self.controllers).items():
                grants += self._grant("Role", read_only(rules), namespace)
        return [self._object("v1", "ServiceAccount"), *grants]

    @property
    def _labels(self) -> dict[str, str]:
        return {"app.kubernetes.io/name": "tenure", "app.kubernetes.io/instance": self.name}

    @property
    def _selector(self) -> Json:
        return {"matchLabels": self._labels}

    def _object(
        self, api_version: str, kind: str, *, name: str = "", namespace: str = "", **fields: Any
    ) -> Json:
        place = (
            {}
            if kind.startswith(("Cluster", "ControllerRing"))
            else {"namespace": namespace or self.namespace}
        )
        metadata = {"name": name or self.name, **place, "labels": self._labels}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}

    def _grant(self, kind: str, rules: list[Rule], namespace: str = "") -> Iterator[Json]:
        # Installations of one name in several namespaces must not overwrite each other's Roles.
        name = f"{self.name}.{self.namespace}" if namespace else self.name
        yield self._object(f"{_RBAC}/v1", kind, name=name, namespace=namespace, rules=rules)
        yield self._object(
            f"{_RBAC}/v1",
            f"{kind}Binding",
            name=name,
            namespace=namespace,
            roleRef={"apiGroup": _RBAC, "kind": kind, "name": name},
            subjects=[{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
        )

    def _ring(self) -> Iterator[Json]:
        spec = ring_spec(self.controllers, system_namespaces=self.shard_system_namespaces)
        name = f"{self.name}-sharder"
        yield self._object("sharding.timebertt.dev/v1alpha1", "ControllerRing", spec=spec)
        yield self._object(f"{_RBAC}/v1", "ClusterRole", name=name, rules=sharder_rules(spec))
        role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name}
        yield self._object(f"{_RBAC}/v1", "ClusterRoleBinding", name=name, roleRef=role, subjects=[SHARDER])

    def _roles_only(self) -> Iterator[Json]:
        for controller in self.controllers:
            if remote := [child.kind.name for child in controller.owns if child.anywhere]:
                raise TenureError(
                    f"controller {controller.name} owns {', '.join(remote)} in any namespace, "
                    "which a Role cannot grant; install it without --namespaced"
                )
            if wide := [k.name for k in controller.kinds if not (k.namespaced or k in controller.may_read)]:
                raise TenureError(
                    f"controller {controller.name} needs the cluster-scoped {', '.join(wide)}, "
                    "which a Role cannot grant; install it without --namespaced"
                )
        yield from self._grant("Role", [*controller_rules(self.controllers, for_role=True), LEASES])
        for namespace, rules in rules_elsewhere(self.controllers).items():
            yield from self._grant("Role", rules, namespace)

    def _for_cert_manager(self, endpoint: Endpoint) -> Iterator[Json]:
        yield self._object("cert-manager.io/v1", "Issuer", spec={"selfSigned": {}})
        issuer = {"kind": "Issuer", "name": self.name}
        spec = {
            "dnsNames": service_hosts(endpoint),
            "issuerRef": issuer,
            "secretName": secret_name(self.name),
        }
        yield self._object("cert-manager.io/v1", "Certificate", spec=spec)

    def _service(self, *, webhooks: bool) -> Json:
        ports = [{"name": "webhooks", "port": 443, "targetPort": "webhooks"}] if webhooks else []
        ports.append({"name": "metrics", "port": 8080, "targetPort": "metrics"})
        return self._object("v1", "Service", spec={"selector": self._labels, "ports": ports})

    def _deployment(self, *, webhooks: bool) -> Json:
        container = self._container()
        volumes: list[Json] = [{"name": "tmp", "emptyDir": {"sizeLimit": "64Mi"}}]
        if webhooks:
            container["ports"].append({"name": "webhooks", "containerPort": self.webhook_port})
            container["args"].append(f"--webhook-port={self.webhook_port}")
            # The API server goes on calling a pod for a moment after it has begun to terminate.
            container["lifecycle"] = {"preStop": {"sleep": {"seconds": 5}}}
        if webhooks and self.webhooks == "self-managed":
            container["args"].append(f"--webhook-service={self.name}")
            container["args"] += ["--refuse-deletes"] if kinds_to_protect(self.controllers) else []
        elif webhooks:
            container["args"].append(f"--webhook-cert-dir={_CERTIFICATES}")
            container["volumeMounts"].append(
                {"name": "certificate", "mountPath": _CERTIFICATES, "readOnly": True}
            )
            volumes.append({"name": "certificate", "secret": {"secretName": secret_name(self.name)}})
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
        }
        pod = {
            "serviceAccountName": self.name,
            # Those variables are named after Services, and could be mistaken for TENURE_* flags.
            "enableServiceLinks": False,
            # The user is the image's, because OpenShift refuses a pod that names one.
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "hostNetwork": self.host_network,
            "dnsPolicy": "ClusterFirstWithHostNet",
            "nodeSelector": NODES,
            "terminationGracePeriodSeconds": 35,
            "topologySpreadConstraints": [{**spread, "labelSelector": self._selector}],
            "containers": [container],
            "volumes": volumes,
        }
        template = {"metadata": {"labels": self._labels}, "spec": pod}
        # On the host's network a new pod cannot start beside an old one, so an old one may go first.
        strategy = {"rollingUpdate": {"maxUnavailable": int(self.host_network), "maxSurge": 1}}
        spec = {
            "replicas": self.replicas,
            "strategy": strategy,
            "selector": self._selector,
            "template": template,
        }
        return self._object("apps/v1", "Deployment", spec=spec)

    def _container(self) -> Json:
        flags = ["--keep-ledger"] * self.keep_ledger + [f"--namespace={self.namespace}"] * self.namespaced
        fields, role = {"NAMESPACE": "metadata.namespace"}, ["--leader-elect"]
        if self.sharded:
            fields["POD_NAME"] = "metadata.name"
            role = [f"--controller-ring={self.name}", "--shard=$(POD_NAME)"]
        return {
            "name": "manager",
            "image": self.image,
            "args": ["run", *self.arguments, *role, *flags],
            "env": [
                {"name": k, "valueFrom": {"fieldRef": {"fieldPath": path}}} for k, path in fields.items()
            ],
            "ports": [{"name": "metrics", "containerPort": 8080}, {"name": "health", "containerPort": 8081}],
            "startupProbe": _probe("/healthz") | {"periodSeconds": 2, "failureThreshold": 60},
            "livenessProbe": _probe("/healthz") | {"periodSeconds": 20},
            "readinessProbe": _probe("/readyz") | {"periodSeconds": 5},
            "resources": RESOURCES,
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
        }


def never_pruned(obj: Json) -> Json:
    """Keeps Flux and Argo CD from deleting it. Deleting a CRD or a namespace deletes every object in it."""
    guards = {
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    }
    obj["metadata"]["annotations"] = obj["metadata"].get("annotations", {}) | guards
    return obj


def _probe(path: str) -> Json:
    return {"httpGet": {"path": path, "port": "health"}, "timeoutSeconds": 5}
