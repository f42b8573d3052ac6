"""Deployments, StatefulSets and DaemonSets: their pods, and whether any pod is ready."""

from __future__ import annotations

import re

from tenure.doctor.sources.fields import Body, items, selects, text, value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import Ref

KINDS = ("Deployment", "StatefulSet", "DaemonSet")

_PACKAGE_LABELS = ("app.kubernetes.io/part-of", "app.kubernetes.io/instance", "cluster.x-k8s.io/provider")
_SHARED_NAMESPACES = ("default", "kube-system")
_MOST_IN_A_NAMESPACE_OF_ITS_OWN = 5
_WORD = re.compile(r"[-a-z0-9]+")


async def everywhere(source: Source) -> list[Item]:
    async def read() -> list[Item]:
        return [each for kind in KINDS for each in await source.all_of("apps", kind)]

    return await source.once("workloads", read)


async def pods_of(source: Source, workload: Item) -> list[Item]:
    """A pod stands for itself."""
    if workload.kind.name == "Pod":
        return [workload]
    selector = value(await source.body(workload), "spec.selector")
    pods = await source.all_of("", "Pod", workload.meta.namespace) if selector else ()
    return [pod for pod in pods if selects(selector, pod.meta.labels)]


async def pod_state(source: Source, pod: Item) -> str:
    body = await source.body(pod)
    waiting = (text(each, "state.waiting.reason") for each in items(body, "status.containerStatuses"))
    state = "Terminating" if pod.deleting else next(filter(None, waiting), text(body, "status.phase"))
    return state or "in an unknown state"


async def outage(source: Source, workload: Item) -> tuple[str, ...]:
    """Why the workload does not run, then the state of one pod. Empty if it runs or cannot be read."""
    body = await source.body(workload)
    if not body or value(body, "status.readyReplicas") or value(body, "status.numberReady"):
        return ()
    if value(body, "spec.replicas") == 0:
        return ("is scaled to 0",)
    pods = await pods_of(source, workload)
    return "has no ready pod", *[f"{pod.ref} is {await pod_state(source, pod)}" for pod in pods[:1]]


async def account_of(source: Source, workload: Item) -> Ref | None:
    """The ServiceAccount that a workload or pod calls the API server as. None if that is in doubt."""
    spec = await _pod_spec(source, workload)
    has_own_login = "kubeconfig" in _settings(spec) or spec.get("automountServiceAccountToken") is False
    if not spec or has_own_login:
        return None
    return Ref("", "ServiceAccount", workload.meta.namespace, text(spec, "serviceAccountName") or "default")


async def companions(source: Source, namespace: str, controllers: tuple[Item, ...]) -> list[Item]:
    """The other workloads that were installed with a controller, such as a database or an API server."""
    others = [
        each
        for each in await everywhere(source)
        if each.meta.namespace == namespace and all(each.ref != own.ref for own in controllers)
    ]
    if namespace not in _SHARED_NAMESPACES and len(others) < _MOST_IN_A_NAMESPACE_OF_ITS_OWN:
        return others
    packages = {package for own in controllers for package in _packages(own)}
    named = {word for own in controllers for word in _WORD.findall(_settings(await _pod_spec(source, own)))}
    return [each for each in others if _packages(each) & packages or each.meta.name in named]


def _packages(workload: Item) -> set[tuple[str, str]]:
    return {(key, label) for key, label in workload.meta.labels.items() if key in _PACKAGE_LABELS}


async def _pod_spec(source: Source, workload: Item) -> Body:
    spec = value(await source.body(workload), "spec" if workload.kind.name == "Pod" else "spec.template.spec")
    return spec if isinstance(spec, dict) else {}


def _settings(pod_spec: Body) -> str:
    """The containers' commands, arguments and environment, for searching. They are never shown."""
    containers = items(pod_spec, "containers")
    return str([value(each, key) for each in containers for key in ("command", "args", "env")]).lower()
