"""Converting clusters, machines, remediations and their templates to and from v1beta1. Pure functions."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from tenure import Version

Object = dict[str, Any]
Step = Callable[[Object], None]

_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_DURATION_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{0,12})?)(h|ms|m|s|us|µs|ns)")
_OLD_STATUS = ("conditions", "failureReason", "failureMessage")


def _drop_empty(holder: Object | None, *names: str) -> None:
    """v1beta1 may write "unset" as an empty value, which v1beta2 rejects."""
    for name in names:
        if holder and name in holder and not holder[name]:
            del holder[name]


def _rename(holder: Object | None, where: str, source: str, target: str) -> None:
    if holder and target in holder:
        raise ValueError(f"{where}.{target} is called {source} in this version")
    if holder and source in holder:
        holder[target] = holder.pop(source)


def _trim_reference(holder: Object, name: str) -> None:
    if reference := holder.get(name):
        holder[name] = {key: reference[key] for key in ("name", "namespace") if reference.get(key)}
    _drop_empty(holder, name)


def _domains_up(holder: Object) -> None:
    _drop_empty(holder, "failureDomains")
    if domains := holder.get("failureDomains"):
        if not isinstance(domains, dict):
            raise ValueError("failureDomains must be a map in this version")
        holder["failureDomains"] = [{"name": name, **(domains[name] or {})} for name in sorted(domains)]


def _domains_down(holder: Object) -> None:
    if domains := holder.get("failureDomains"):
        holder["failureDomains"] = {domain.pop("name"): domain for domain in domains}


def _cluster_up(spec: Object) -> None:
    spec.pop("noCloudProvider", None)
    _drop_empty(spec.get("controlPlaneEndpoint"), "host", "port")
    _drop_empty(spec, "controlPlaneEndpoint")
    _domains_up(spec)


def _cluster_down(spec: Object) -> None:
    if "cloudProviderEnabled" in spec:
        spec["noCloudProvider"] = not spec["cloudProviderEnabled"]
    if "controlPlaneEndpoint" in spec:
        spec["controlPlaneEndpoint"] = {"host": "", "port": 0} | spec["controlPlaneEndpoint"]
    _domains_down(spec)


def _machine_up(spec: Object) -> None:
    _rename(spec.get("image"), "image", "format", "diskFormat")
    _drop_empty(spec.get("image"), "url", "checksum", "checksumType", "diskFormat")
    _drop_empty(spec.get("customDeploy"), "method")
    _drop_empty(spec.get("hostSelector"), "matchExpressions")
    _drop_empty(spec, "image", "customDeploy", "providerID", "failureDomain", "automatedCleaningMode")
    _trim_reference(spec, "dataTemplate")


def _machine_down(spec: Object) -> None:
    _rename(spec.get("image"), "image", "diskFormat", "format")


def _remediation_up(spec: Object) -> None:
    strategy = spec.get("strategy") or {}
    _rename(strategy, "strategy", "timeout", "timeoutSeconds")
    if text := strategy.get("timeoutSeconds"):
        if text != "0" and (not isinstance(text, str) or _DURATION_PART.sub("", text)):
            raise ValueError("strategy.timeout must be a duration, such as 300s or 10m")
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
        strategy["timeoutSeconds"] = round(seconds)
    _drop_empty(strategy, "type", "retryLimit", "timeoutSeconds")


def _remediation_down(spec: Object) -> None:
    strategy = spec.get("strategy") or {}
    if "timeoutSeconds" in strategy:
        strategy["timeout"] = f"{strategy.pop('timeoutSeconds')}s"


def _status_up(status: Object) -> None:
    status.pop("phase", None)
    _drop_empty(status, "addresses", *_OLD_STATUS)
    _trim_reference(status, "renderedData")
    _domains_up(status)
    if status.pop("ready", False):
        status["initialization"] = {"provisioned": True}
    if old := {name: status.pop(name) for name in _OLD_STATUS if name in status}:
        status["deprecated"] = {"v1beta1": old}
    if conditions := (status.pop("v1beta2", None) or {}).get("conditions"):
        status["conditions"] = conditions


def _status_down(status: Object) -> None:
    _domains_down(status)
    if status.pop("initialization", {}).get("provisioned"):
        status["ready"] = True
    if "conditions" in status:
        status["v1beta2"] = {"conditions": status.pop("conditions")}
    status.update(status.pop("deprecated", {}).get("v1beta1", {}))


def _progress_up(status: Object) -> None:
    for part in (status, status.get("status")):
        _drop_empty(part, "phase", "retryCount")


def _unchanged(_: Object) -> None:
    pass


def _of_object(spec: Step, status: Step) -> Callable[[Object], Object]:
    def convert(obj: Object) -> Object:
        spec(obj.get("spec") or {})
        status(obj.get("status") or {})
        return obj

    return convert


def _in_template(step: Step, *, down: bool) -> Step:
    def convert(spec: Object) -> None:
        template = spec.get("template") or {}
        if down:
            template.pop("metadata", None)
        step(template.get("spec") or {})

    return convert


def _versions(up: Step, down: Step, status_up: Step, status_down: Step) -> tuple[Version, Version]:
    """For a kind and for its template."""
    pairs = (up, down), (_in_template(up, down=False), _in_template(down, down=True))
    kind, template = (
        Version("v1beta1", up=_of_object(u, status_up), down=_of_object(d, status_down), keep_remainder=True)
        for u, d in pairs
    )
    return kind, template


CLUSTER, CLUSTER_TEMPLATE = _versions(_cluster_up, _cluster_down, _status_up, _status_down)
MACHINE, MACHINE_TEMPLATE = _versions(_machine_up, _machine_down, _status_up, _status_down)
REMEDIATION, REMEDIATION_TEMPLATE = _versions(_remediation_up, _remediation_down, _progress_up, _unchanged)
