"""The webhooks and policies that stand between a controller and a deletion."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from tenure.doctor.causes import servers
from tenure.doctor.causes.graph import Cause, Edge
from tenure.doctor.evidence.statuses import statements
from tenure.doctor.sources.fields import Body, items, selects, text, value
from tenure.doctor.sources.source import Item, Operation, Source
from tenure.kube.model.resource import Kind, Ref

_GROUP = "admissionregistration.k8s.io"
_CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_POLICY = "ValidatingAdmissionPolicy"
_VIA = {"UPDATE": "removing a finalizer", "DELETE": "deleting it"}
_DENIED = re.compile(r"""admission webhook \\?"([^"\\]+)\\?" denied|ValidatingAdmissionPolicy '([^']+)'""")
_UNREACHABLE = re.compile(r'failed calling webhook \\?"([^"\\]+)')


class Check(NamedTuple):
    """One webhook of a configuration, or a policy under one of its bindings."""

    kind: str
    name: str
    hook: Body
    """Empty for a policy."""
    matchers: tuple[Body, ...]

    @property
    def called(self) -> str:
        """Its name in the API server's refusals."""
        return text(self.hook, "name") or self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


async def in_the_way(source: Source, item: Item, operation: Operation) -> list[Edge]:
    """What is known to refuse the request. Removing a finalizer is an UPDATE."""
    causes, said = [], list[str]()
    if checks := await applying(source, item, operation):
        namespace = item.meta.namespace and await source.peek(Ref("", "Namespace", "", item.meta.namespace))
        said = [
            s.message
            for each in (item, namespace)
            if each
            for s in await statements(source, each)
            if s.current
        ]
    if refusal := await source.probe(item, operation):
        said.insert(0, f"in a dry run {refusal}")
    for check in checks:
        causes += await _fault(source, check, said)
    if converter := await servers.dead_conversion(source, item.kind):
        causes.append(converter)
    edges = [Edge(_VIA[operation], cause) for cause in dict.fromkeys(causes)]
    if refusal and not edges:
        other = Cause(
            "admission-denial", "API server", "it refuses the request", (), "fix what it objects to"
        )
        named = await quoted(source, said[:1]) or _unlisted(said[0])
        edges = [Edge(_VIA[operation], cause) for cause in named] or [
            Edge(_VIA[operation], other, (said[0],))
        ]
    return edges


async def quoted(source: Source, said: Iterable[str]) -> list[Cause]:
    """The webhooks and policies whose refusals these messages quote."""
    said = list(said)
    checks = await _checks(source)
    named = {name for each in said for name in (*_denying(each), *_UNREACHABLE.findall(each))}
    causes = [c for check in checks if check.called in named for c in await _fault(source, check, said)]
    if any(gap.endswith(f".{_GROUP}") for gap in source.unread) and not causes:
        causes = [cause for each in said for cause in _unlisted(each)]
    return list(dict.fromkeys(causes))


async def applying(source: Source, item: Item, operation: Operation) -> list[Check]:
    """The webhooks and policies that would be asked about the request, going by their rules and selectors."""

    async def for_kind() -> list[Check]:
        checks = await _checks(source) if item.kind.group != _GROUP else ()
        return [c for c in checks if all(_covers_kind(each, item.kind, operation) for each in c.matchers)]

    found = []
    for check in await source.once(("checks", item.kind, operation), for_kind):
        if all([await _selects(source, matcher, item) for matcher in check.matchers]):
            found.append(check)
    return found


async def _checks(source: Source) -> list[Check]:
    async def read() -> list[Check]:
        checks = [
            Check(kind, text(configuration, "metadata.name"), hook, (hook,))
            for kind in _CONFIGURATIONS
            for configuration in await source.bodies(_GROUP, kind) or ()
            for hook in items(configuration, "webhooks")
            if items(hook, "rules")
        ]
        policies = {text(p, "metadata.name"): p for p in await source.bodies(_GROUP, _POLICY) or ()}
        for binding in await source.bodies(_GROUP, f"{_POLICY}Binding") or () if policies else ():
            name = text(binding, "spec.policyName")
            if name in policies and "Deny" in items(binding, "spec.validationActions"):
                matchers = (
                    value(policies[name], "spec.matchConstraints"),
                    value(binding, "spec.matchResources"),
                )
                checks.append(Check(_POLICY, name, {}, matchers))
        return checks

    return await source.once("checks", read)


async def _fault(source: Source, check: Check, said: list[str]) -> list[Cause]:
    if text(check.hook, "failurePolicy") != "Ignore":
        service = value(check.hook, "clientConfig.service")
        if workload := await servers.workload_down(source, service):
            return [workload]
        evidence = await servers.service_faults(source, service)
        # For a webhook at a URL, the only evidence is an error from a client that called it.
        evidence = evidence or [each for each in said if check.called in _UNREACHABLE.findall(each)][:1]
        if check.hook and evidence:
            if items(check.hook, "matchConditions"):
                evidence.append("whether its matchConditions exempt this object is unknown")
            summary = f"its webhook {check.called} is down and fails closed"
            remove = f"kubectl delete {check.kind.lower()} {check.name}"
            step = f"bring its server back, or if that is gone for good: {remove}"
            server = await servers.server_of(source, service)
            return [Cause("admission-webhook", str(check), summary, tuple(evidence), step, server)]
    who = f"its webhook {check.called}" if check.hook else "it"
    return [_denial(str(check), who, each) for each in said if check.called in _denying(each)][:1]


def _unlisted(message: str) -> list[Cause]:
    """The denials that a message quotes, for a user who may not read webhook configurations and policies."""
    return [
        _denial(f"webhook {hook}" if hook else f"{_POLICY} {policy}", "it", message)
        for hook, policy in _DENIED.findall(message)
    ]


def _denial(subject: str, who: str, message: str) -> Cause:
    step = "do what the denial asks for, or have the rule's owner exempt this request"
    return Cause("admission-denial", subject, f"{who} denies the request", (message,), step)


def _denying(message: str) -> list[str]:
    return [hook or policy for hook, policy in _DENIED.findall(message)]


async def _selects(source: Source, matcher: Body, item: Item) -> bool:
    if not selects(value(matcher, "objectSelector"), item.meta.labels):
        return False
    selector = value(matcher, "namespaceSelector")
    if item.ref[:2] == ("", "Namespace"):
        return selects(selector, item.meta.labels)
    if not (selector and item.meta.namespace):
        return True
    namespace = await source.peek(Ref("", "Namespace", "", item.meta.namespace))
    return namespace is not None and selects(selector, namespace.meta.labels)


def _covers_kind(matcher: Body, kind: Kind, operation: Operation) -> bool:
    def covers(rule: Body) -> bool:
        def names(field: str, *wanted: str) -> bool:
            return any(each in ("*", *wanted) for each in items(rule, field))

        return (
            names("operations", operation)
            and names("apiGroups", kind.group)
            and (text(matcher, "matchPolicy") != "Exact" or names("apiVersions", kind.version))
            and names("resources", kind.plural, "*/*", f"{kind.plural}/*")
            and text(rule, "scope") in ("", "*", "Namespaced" if kind.namespaced else "Cluster")
        )

    # A binding without rules leaves the policy's own in force.
    rules = items(matcher, "rules") or items(matcher, "resourceRules")
    excluded = [rule for rule in items(matcher, "excludeResourceRules") if not items(rule, "resourceNames")]
    return (not rules or any(map(covers, rules))) and not any(map(covers, excluded))
