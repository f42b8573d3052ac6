"""The servers that the API server calls: aggregated APIs and webhooks."""

from __future__ import annotations

from collections.abc import Sequence

from tenure.doctor.causes.graph import Cause
from tenure.doctor.evidence import liveness, logs
from tenure.doctor.sources.fields import condition, items, selects, text, value
from tenure.doctor.sources.source import Source, Unreadable
from tenure.kube.model.resource import Kind, Ref, is_builtin


async def unavailable_apis(source: Source) -> list[Cause]:
    causes = []
    for body in await source.bodies("apiregistration.k8s.io", "APIService") or ():
        available, name = condition(body, "Available"), text(body, "metadata.name")
        if available and text(available, "status") != "True":
            evidence = f"{text(available, 'reason')}: {text(available, 'message')}"
            summary = "it is unavailable, so no namespace can finish deleting"
            step = f"bring its server back, or if that is gone for good: kubectl delete apiservice {name}"
            server = await server_of(source, value(body, "spec.service"))
            causes.append(Cause("api-service", f"APIService {name}", summary, (evidence,), step, server))
    return causes


async def dead_conversion(source: Source, kind: Kind, complaints: Sequence[str] = ()) -> Cause | None:
    ref = Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", kind.crd_name)
    failed = f"conversion webhook for {kind.group}/"
    said = (source.unread.get(kind.crd_name, ""), *complaints)
    evidence = [each for each in said if failed in each and f"Kind={kind.name} " in each][:1]
    crd = None if is_builtin(kind.group) else await source.peek(ref)
    spec = value(await source.body(crd), "spec") if crd else None
    served = [version for version in items(spec, "versions") if value(version, "served")]
    service = value(spec, "conversion.webhook.clientConfig.service")
    if text(spec, "conversion.strategy") == "Webhook" and (evidence or len(served) > 1):
        if workload := await workload_down(source, service):
            return workload
        evidence += await service_faults(source, service)
    if not evidence:
        return None
    summary = "its conversion webhook is down, so its objects cannot be read or written in every version"
    step, server = "bring the webhook's server back", await server_of(source, service)
    return Cause("conversion-webhook", str(ref), summary, tuple(evidence), step, server)


async def workload_down(source: Source, service: object) -> Cause | None:
    """One cause for all the webhooks that a workload serves. It is installed, so none is to be deleted."""
    faults = await service_faults(source, service)
    found = await source.peek(_ref_of(service)) if faults else None
    clue = await liveness.behind_service(source, found) if found else None
    if not (clue and clue.workload):
        return None
    summary = "it has no ready pod, so the webhooks that it serves fail"
    step = "get it running again; the requests that it holds up then go through"
    return Cause(
        "workload-down",
        clue.workload,
        summary,
        (*clue.lines, *await logs.why_down(source, clue), *faults),
        step,
        clue.workload,
    )


async def server_of(source: Source, service: object) -> str:
    """What to blame for a Service without a ready endpoint: its workload, or else the Service itself."""
    if down := await workload_down(source, service):
        return down.workload
    return str(_ref_of(service)) if await service_faults(source, service) else ""


def _ref_of(service: object) -> Ref:
    return Ref("", "Service", text(service, "namespace"), text(service, "name"))


async def service_faults(source: Source, service: object) -> list[str]:
    ref = _ref_of(service)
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
