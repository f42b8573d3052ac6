"""What a pod waits for on its node, and what a node waits for while it is drained."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime

from tenure.doctor.causes.graph import Cause, Edge, unknown
from tenure.doctor.evidence.statuses import statements
from tenure.doctor.sources.fields import Body, condition, items, selects, text, value
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.model.resource import Ref


async def kubelet(source: Source, pod: Item) -> list[Edge]:
    ref = Ref("", "Node", "", text(await source.body(pod), "spec.nodeName"))
    if not ref.name:
        return []
    try:
        node = await source.get(ref)
    except Unreadable:
        return [Edge("kubelet", unknown(str(ref), "it cannot be read", "look at the node"))]
    ready = condition(await source.body(node), "Ready") if node else {}
    if text(ready, "status") != "True":
        state = "is not ready" if node else "does not exist"
        summary = f"it {state}, so nothing confirms that its pods have stopped"
        step = (
            "bring the node back; once sure that its containers are not running, delete the pods with --force"
        )
        evidence = tuple(filter(None, [text(ready, "message")]))
        return [Edge("kubelet", Cause("node", str(ref), summary, evidence, step))]
    said = await statements(source, pod)
    if failure := next((s.failure for s in said if s.current and s.failure.startswith("Failed")), ""):
        step = "fix the error above on the node; its kubelet retries by itself"
        return [Edge("kubelet", Cause("node", str(ref), f"it is ready, and its pod has {failure}", (), step))]
    if pod.meta.deletion_timestamp and pod.meta.deletion_timestamp > datetime.now(UTC):
        return [Edge("kubelet", Cause("node", str(ref), "its pods' grace period is running", (), "wait"))]
    summary = "it is ready, but has not confirmed that the containers have stopped"
    return [Edge("kubelet", unknown(str(ref), summary, "look at the log of its kubelet"))]


async def drain(source: Source, node: Item, via: str) -> list[Edge]:
    """The node's pods that are terminating, and the budgets that forbid evicting the others."""

    async def by_node() -> dict[str, list[Body]]:
        pods = defaultdict(list)
        for body in await source.bodies("", "Pod") or ():
            pods[text(body, "spec.nodeName")].append(body)
        return pods

    edges = []
    for body in (await source.once("pods by node", by_node)).get(node.meta.name, ()):
        pod = await source.peek(Ref("", "Pod", text(body, "metadata.namespace"), text(body, "metadata.name")))
        owners = [text(each, "kind") for each in items(body, "metadata.ownerReferences")]
        if not pod or "DaemonSet" in owners or text(body, "status.phase") in ("Succeeded", "Failed"):
            continue
        if pod.deleting:
            edges.append(Edge(via, pod))
            continue
        for budget in await source.bodies("policy", "PodDisruptionBudget", pod.meta.namespace) or ():
            selector = value(budget, "spec.selector")
            covers = selector is not None and selects(selector, pod.meta.labels)
            if covers and not value(budget, "status.disruptionsAllowed"):
                subject = f"PodDisruptionBudget {pod.meta.namespace}/{text(budget, 'metadata.name')}"
                step = "add healthy replicas on other nodes, or relax the budget"
                cause = Cause("disruption-budget", subject, "it allows no eviction", (), step)
                edges.append(Edge(via, cause, (f"it covers {pod.ref}",)))
    return edges
