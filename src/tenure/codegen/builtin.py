"""Writes the modules of `tenure.kinds` from an API server's OpenAPI documents."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Mapping
from pathlib import Path

from tenure.codegen.module import Module, Node
from tenure.codegen.schemas import KindSchema, served_schema
from tenure.kube.client.connect import connect
from tenure.kube.client.discovery import discover
from tenure.local import ControlPlane

_KINDS = {
    "v1": "Pod Service ServiceAccount PersistentVolumeClaim PersistentVolume Node ResourceQuota LimitRange",
    "apps/v1": "Deployment StatefulSet DaemonSet ReplicaSet",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "Job CronJob",
    "discovery.k8s.io/v1": "EndpointSlice",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "storage.k8s.io/v1": "StorageClass",
}
_WRITTEN_BY_HAND = ("ConfigMap", "Namespace", "Secret")


async def write_package(kubeconfig: Path) -> dict[str, str]:
    """The source of each module, by its name."""
    async with await connect(kubeconfig) as client:
        schemas = [
            await served_schema(client, await discover(client, api_version, name))
            for api_version, names in _KINDS.items()
            for name in names.split()
        ]
    shared = {key: node for schema in schemas for key, node in schema.shared.items()}
    groups: dict[str, _Group] = {}
    for schema in schemas:
        name = schema.kind.group.partition(".")[0] or "core"
        groups.setdefault(name, _Group(name, groups, shared)).add_kind(
            schema.kind.name, KindSchema(schema.kind, schema.root, shared)
        )
    return {name: group.source() for name, group in groups.items()}


class _Group(Module):
    """Each type is defined once, in the module of its own group, and without upstream's descriptions."""

    def __init__(self, name: str, groups: dict[str, _Group], shared: Mapping[str, Node]) -> None:
        super().__init__()
        self._name, self._groups, self._shared, self._builtin = name, groups, shared, True
        self._neighbours: set[str] = set()

    def source(self) -> str:
        imports = [f"from tenure.kinds import {', '.join(sorted(self._neighbours))}"] * bool(self._neighbours)
        if self._name == "core":
            imports += [f"from tenure.kube.model.builtin import {n} as {n}" for n in _WRITTEN_BY_HAND]
        return self.text(f"The `{self._name}` types of Kubernetes. Written by `make kinds`.", *imports)

    def _referenced(self, key: str) -> str:
        group, _version, name = key.split(".")[-3:]
        node = self._shared[key]
        if name == "ObjectMeta" or "properties" not in node:
            return super()._referenced(key)
        if group != self._name:
            self._neighbours.add(group)
            home = self._groups.setdefault(group, _Group(group, self._groups, self._shared))
            return f"{group}.{home._referenced(key)}"
        return name if "x-kubernetes-group-version-kind" in node else super()._referenced(key)

    def _docstring(self, node: Node) -> list[str]:
        return []


if __name__ == "__main__":
    with ControlPlane(controller_manager=False) as plane:
        for module, source in asyncio.run(write_package(plane.kubeconfig)).items():
            Path(sys.argv[1], f"{module}.py").write_text(source, encoding="utf-8")
