"""The CustomResourceDefinition of a kind."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from tenure.kube.errors import TenureError
from tenure.kube.model.conditions import Status
from tenure.kube.model.resource import Column, Kind
from tenure.kube.schema.structural import schema_of

STAND_IN = "tenure.dev/stand-in"
"""Annotates a CRD that was made from a partial model of another project's kind."""

_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_READY = Column("Ready", '.status.conditions[?(@.type=="Ready")].status')


def crd_for(kind: Kind) -> dict[str, Any]:
    """The CRD, or a stand-in for that of a foreign kind. Raises TenureError if the model cannot be one."""
    if kind.origin == "builtin":
        raise TenureError(
            f"{kind.api_version} {kind.name} can have no CRD, because its group belongs to Kubernetes; "
            f'for a kind of your own, use a domain: @resource("example.com/{kind.version}")'
        )
    schema = copy.deepcopy(schema_of(kind))
    version: dict[str, Any] = {"name": kind.version, "served": True, "storage": True}
    if "status" in schema["properties"]:
        version["subresources"] = {"status": {}}
    version["additionalPrinterColumns"] = [_column(column) for column in _columns(kind)]
    version["schema"] = {"openAPIV3Schema": schema}
    names = {
        "kind": kind.name,
        "listKind": f"{kind.name}List",
        "plural": kind.plural,
        "singular": kind.name.lower(),
        "shortNames": list(kind.short_names),
        "categories": list(kind.categories),
    }
    metadata = {"name": kind.crd_name, "labels": _labels(kind), "annotations": _annotations(kind)}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": _filled(metadata),
        "spec": {
            "group": kind.group,
            "names": _filled(names),
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [version],
        },
    }


def is_stand_in(crd: Mapping[str, Any]) -> bool:
    return STAND_IN in (crd["metadata"].get("annotations") or ())


def _labels(kind: Kind) -> dict[str, str]:
    # `clusterctl move` overlooks a kind without this label, and otherwise only `clusterctl init` adds it.
    of_cluster_api = "cluster-api" in kind.categories or f".{kind.group}".endswith(".cluster.x-k8s.io")
    found = {"clusterctl.cluster.x-k8s.io": ""} if of_cluster_api and kind.origin == "own" else {}
    return found | dict(kind.labels)


def _annotations(kind: Kind) -> dict[str, str]:
    annotations = {}
    if kind.origin == "foreign":
        annotations[STAND_IN] = (
            "For development. Never apply it over the CRD of the project that owns the kind."
        )
    if f".{kind.group}".endswith((".k8s.io", ".kubernetes.io")):
        # The API server refuses these groups without it.
        annotations["api-approved.kubernetes.io"] = "unapproved, generated from a model"
    return annotations


def _columns(kind: Kind) -> list[Column]:
    status = kind.field_types.get("status")
    usual = [_READY, _AGE] if isinstance(status, type) and issubclass(status, Status) else [_AGE]
    declared = {column.name.lower() for column in kind.columns}
    return [*kind.columns, *(column for column in usual if column.name.lower() not in declared)]


def _column(column: Column) -> dict[str, Any]:
    path = column.path if column.path.startswith(".") else f".{column.path}"
    return _filled({"name": column.name, "type": column.type, "jsonPath": path, "priority": int(column.wide)})


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
