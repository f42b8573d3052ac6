"""The objects that make the API server call the webhooks. The paths and names are kubebuilder's."""

from __future__ import annotations

import base64
import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from tenure.kube.admission.rules import rules_of
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.schema.crd import crd_for
from tenure.kube.schema.structural import older_schema
from tenure.lifecycle.declare.controller import Controller
from tenure.webhooks.ledgers import KEEP_LEDGER, LEDGER_CHANGES
from tenure.webhooks.protection import PROTECT

Json = dict[str, Any]

CONVERT = "/convert"

_SPEC_CHANGES = {
    "name": "spec-changes",
    # Decided in the API server, so that a deletion finishes even while the webhook is down.
    "expression": "request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) "
    "|| (has(object.spec) && object.spec != oldObject.spec)",
}


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """Where the server is: behind the Service `name`, or else at `url`."""

    name: str
    namespace: str = ""
    url: str = ""
    authority: bytes = b""
    keeps: tuple[Kind, ...] = ()
    """The kinds whose ledgers it keeps."""
    protects: tuple[Kind, ...] = ()
    """The kinds of which it refuses to delete a protected object."""

    def client_config(self, path: str) -> Json:
        service = {"name": self.name, "namespace": self.namespace, "path": path, "port": 443}
        config: Json = {"url": self.url + path} if self.url else {"service": service}
        return config | ({"caBundle": base64.b64encode(self.authority).decode()} if self.authority else {})


def kinds_with_resources(controllers: Sequence[Controller[Any]]) -> tuple[Kind, ...]:
    return tuple({each.kind.crd_name: each.kind for each in controllers if each.drivers}.values())


def kinds_to_protect(controllers: Sequence[Controller[Any]]) -> tuple[Kind, ...]:
    """A webhook on a built-in kind would be called for every delete of that kind in the cluster."""
    kinds = (
        each.kind for each in controllers if (each.drivers or each.owns) and each.kind.origin != "builtin"
    )
    return tuple({kind.crd_name: kind for kind in kinds}.values())


def path_of(verb: str, kind: Kind) -> str:
    return f"/{verb}-{kind.group.replace('.', '-')}-{kind.version}-{kind.name.lower()}"


def older_kinds(kind: Kind) -> list[Kind]:
    return [dataclasses.replace(kind, version=version.name) for version in kind.older]


def configurations(kinds: Sequence[Kind], endpoint: Endpoint, *, even_empty: bool = False) -> list[Json]:
    """The validating and the mutating configuration, for the kinds that have such rules.

    Applying an empty one removes an earlier release's webhooks, which would otherwise refuse every write.
    """
    validating, mutating = [], []
    for kind in kinds:
        rules = rules_of(kind)
        # An older version's schema may check nothing, so the webhook has to.
        if rules.validators or kind.older or kind.model.problems is not Resource.problems:
            validating.append(_webhook("validation", "validate", kind, endpoint))
        for older in older_kinds(kind):
            unconverted = _webhook(f"{older.version}-fields", "validate", older, endpoint)
            validating.append(unconverted | {"matchPolicy": "Exact"})
        if any(validator.deletes for validator in rules.validators):
            # Finalizers do the real protecting, so this check must not block deletes while it is down.
            on_delete = _webhook("deletion", "validate", kind, endpoint, operations=["DELETE"])
            validating.append(on_delete | {"failurePolicy": "Ignore"})
        if rules.defaulters:
            mutating.append(_webhook("default", "mutate", kind, endpoint))
    for kind in endpoint.keeps:
        keep = _webhook("ledger", "mutate", kind, endpoint, operations=["UPDATE"])
        keep |= {"clientConfig": endpoint.client_config(KEEP_LEDGER), "matchConditions": [LEDGER_CHANGES]}
        mutating.append(keep | {"failurePolicy": "Ignore", "timeoutSeconds": 3})
    for kind in endpoint.protects:
        protect = _webhook("protection", "validate", kind, endpoint, operations=["DELETE"])
        protect |= {"clientConfig": endpoint.client_config(PROTECT)}
        validating.append(protect | {"failurePolicy": "Ignore", "timeoutSeconds": 3})
    header = {"apiVersion": "admissionregistration.k8s.io/v1"}
    return [
        {
            **header,
            "kind": f"{word}WebhookConfiguration",
            "metadata": {"name": endpoint.name},
            "webhooks": webhooks,
        }
        for word, webhooks in (("Validating", validating), ("Mutating", mutating))
        if webhooks or even_empty
    ]


def crd_with_conversion(kind: Kind, endpoint: Endpoint) -> Json:
    """The CRD, serving the kind's older versions too."""
    crd = crd_for(kind)
    if not kind.older:
        return crd
    [stored] = crd["spec"]["versions"]
    for version in kind.older:
        changes = {
            "name": version.name,
            "storage": False,
            "deprecated": True,
            "schema": {"openAPIV3Schema": copy.deepcopy(older_schema(version))},
        }
        crd["spec"]["versions"].append(
            {k: v for k, v in (stored | changes).items() if k != "additionalPrinterColumns"}
        )
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": endpoint.client_config(CONVERT)}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return crd


def _webhook(
    word: str, verb: str, kind: Kind, endpoint: Endpoint, operations: Sequence[str] = ("CREATE", "UPDATE")
) -> Json:
    rule = {"apiGroups": [kind.group], "apiVersions": [kind.version], "resources": [kind.plural]}
    conditions = {"matchConditions": [_SPEC_CHANGES]} if "UPDATE" in operations else {}
    return {
        "name": f"{word}.{kind.name.lower()}.{kind.group}",
        "admissionReviewVersions": ["v1"],
        "clientConfig": endpoint.client_config(path_of(verb, kind)),
        "rules": [{**rule, "operations": list(operations)}],
        "failurePolicy": "Fail",
        "matchPolicy": "Equivalent",
        "sideEffects": "None",
        **conditions,
    }
