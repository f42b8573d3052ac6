"""The servers that the API server calls: aggregated APIs and webhooks. The doctor never calls one itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from tenure.doctor.events import notes_on
from tenure.doctor.fields import Body, condition, items, selects, text, value
from tenure.doctor.graph import Cause, Edge
from tenure.doctor.source import Item, Source, Unreadable
from tenure.kube.model.resource import Kind, Ref, is_builtin

Operation = Literal["UPDATE", "DELETE"]

_ADMISSION = "admissionregistration.k8s.io"
_CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


async def unavailable_apis(source: Source) -> list[Cause]:
    causes = []
    for body in await source.bodies("apiregistration.k8s.io", "APIService") or ():
        available, name = condition(body, "Available"), text(body, "metadata.name")
        if available and text(available, "status") != "True":
            evidence = f"{text(available, 'reason')}: {text(available, 'message')}"
            summary = "it is unavailable, so no namespace can finish deleting"
            step = f"bring its server back, or if that is gone for good: kubectl delete apiservice {name}"
            causes.append(Cause("api-service", f"APIService {name}", summary, (evidence,), step))
    return causes


async def in_the_way(source: Source, item: Item, operation: Operation) -> list[Edge]:
    """The unreachable webhooks that such a request would call. Removing a finalizer is an UPDATE."""
    via = "removing a finalizer" if operation == "UPDATE" else "deleting it"
    edges = []
    for kind in _CONFIGURATIONS if item.kind.group != _ADMISSION else ():
        for configuration in await source.bodies(_ADMISSION, kind) or ():
            for hook in items(configuration, "webhooks"):
                if await _applies(source, hook, item, operation) and (
                    evidence := await _signs_of_death(source, hook, item)
                ):
                    edges.append(Edge(via, _dead(kind, configuration, hook, evidence)))
    if converter := await dead_conversion(source, item.kind):
        edges.append(Edge(via, converter))
    return edges


async def dead_conversion(source: Source, kind: Kind, complaints: Sequence[str] = ()) -> Cause | None:
    ref = Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", kind.crd_name)
    failed = f"conversion webhook for {kind.group}/"
    said = (source.gaps.get(kind.crd_name, ""), *complaints)
    evidence = [each for each in said if failed in each and f"Kind={kind.name} " in each][:1]
    crd = None if is_builtin(kind.group) else await source.peek(ref)
    spec = value(await source.body(crd), "spec") if crd else None
    served = [version for version in items(spec, "versions") if value(version, "served")]
    if text(spec, "conversion.strategy") == "Webhook" and (evidence or len(served) > 1):
        evidence += await _service_faults(source, value(spec, "conversion.webhook.clientConfig.service"))
    if not evidence:
        return None
    summary = "its conversion webhook is down, so its objects cannot be read or written in every version"
    return Cause("conversion-webhook", str(ref), summary, tuple(evidence), "bring the webhook's server back")


def _dead(kind: str, configuration: Body, hook: Body, evidence: list[str]) -> Cause:
    name = text(configuration, "metadata.name")
    if items(hook, "matchConditions"):
        evidence.append("whether its matchConditions exempt this object is unknown")
    return Cause(
        "admission-webhook",
        f"{kind} {name}",
        f"its webhook {text(hook, 'name')} is down and fails closed",
        tuple(evidence),
        f"bring its server back, or if that is gone for good: kubectl delete {kind.lower()} {name}",
    )


async def _applies(source: Source, hook: Body, item: Item, operation: Operation) -> bool:
    if text(hook, "failurePolicy") == "Ignore" or not selects(
        value(hook, "objectSelector"), item.meta.labels
    ):
        return False
    exact = text(hook, "matchPolicy") == "Exact"
    if not any(_covers(rule, item.kind, operation, exact) for rule in items(hook, "rules")):
        return False
    selector = value(hook, "namespaceSelector")
    if item.ref[:2] == ("", "Namespace"):
        return selects(selector, item.meta.labels)
    if not (selector and item.meta.namespace):
        return True
    namespace = await source.peek(Ref("", "Namespace", "", item.meta.namespace))
    return namespace is not None and selects(selector, namespace.meta.labels)


def _covers(rule: Body, kind: Kind, operation: Operation, exact: bool) -> bool:
    def names(field: str, *wanted: str) -> bool:
        return any(each in ("*", *wanted) for each in items(rule, field))

    return (
        names("operations", operation)
        and names("apiGroups", kind.group)
        and (not exact or names("apiVersions", kind.version))
        and names("resources", kind.plural, "*/*", f"{kind.plural}/*")
        and text(rule, "scope") in ("", "*", "Namespaced" if kind.namespaced else "Cluster")
    )


async def _signs_of_death(source: Source, hook: Body, item: Item) -> list[str]:
    if faults := await _service_faults(source, value(hook, "clientConfig.service")):
        return faults
    # Otherwise the only evidence is an error from a client that called it.
    namespace = item.meta.namespace and await source.peek(Ref("", "Namespace", "", item.meta.namespace))
    bodies = [await source.body(each) for each in (item, namespace) if each]
    said = [text(each, "message") for body in bodies for each in items(body, "status.conditions")]
    said += [note.message for note in await notes_on(source, item)]
    return [each for each in said if f'failed calling webhook "{text(hook, "name")}"' in each][:1]


async def _service_faults(source: Source, service: object) -> list[str]:
    ref = Ref("", "Service", text(service, "namespace"), text(service, "name"))
    if not ref.name:
        return []
    try:
        found = await source.get(ref)
    except Unreadable:
        return []
    if found is None:
        return [f"{ref} does not exist"]
    slices = await source.bodies("discovery.k8s.io", "EndpointSlice", ref.namespace)
    if slices is None or text(await source.body(found), "spec.type") == "ExternalName":
        return []
    label = {"matchLabels": {"kubernetes.io/service-name": ref.name}}
    own = [each for each in slices if selects(label, value(each, "metadata.labels") or {})]
    ready = any(value(e, "conditions.ready") is not False for each in own for e in items(each, "endpoints"))
    return [] if ready else [f"{ref} has no ready endpoint"]
