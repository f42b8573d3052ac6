"""Reading saved objects, as from `kubectl get -o yaml`, in place of a cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tenure.doctor.sources.fields import Body, items, text, value
from tenure.doctor.sources.kinds import Catalog
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.base import from_json
from tenure.kube.model.patches import without_nones
from tenure.kube.model.resource import Kind, Meta, Ref, plural_of

# A dump has no discovery. Custom kinds get their short names from the CRDs in it.
_SHORT_NAMES = {
    "ConfigMap": ["cm"],
    "CronJob": ["cj"],
    "CustomResourceDefinition": ["crd", "crds"],
    "DaemonSet": ["ds"],
    "Deployment": ["deploy"],
    "Ingress": ["ing"],
    "Namespace": ["ns"],
    "Node": ["no"],
    "PersistentVolume": ["pv"],
    "PersistentVolumeClaim": ["pvc"],
    "Pod": ["po"],
    "ReplicaSet": ["rs"],
    "Service": ["svc"],
    "ServiceAccount": ["sa"],
    "StatefulSet": ["sts"],
}


class Dump(Source):
    live = False

    def __init__(self, documents: Sequence[Document]) -> None:
        super().__init__(Catalog())
        self._bodies: dict[Ref, Body] = {}
        self._items: dict[tuple[Kind, str], dict[str, Item]] = defaultdict(dict)
        for document in documents:
            if document.body.get("kind") == "CustomResourceDefinition":
                self._define(document.body.get("spec"))
        for document in documents:
            item = self._read(document)
            namespace, name = item.ref.namespace, item.ref.name
            self._bodies[item.ref] = document.body
            self._items[item.kind, namespace][name] = item
            if namespace:
                self._items[item.kind, ""][f"{namespace}/{name}"] = item
        self._all_namespaces = Ref("", "Namespace", "", "kube-system") in self._bodies

    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Item]:
        return [*self._items.get((kind, namespace), {}).values()]

    async def item(self, kind: Kind, namespace: str, name: str) -> Item | None:
        return self._covered(kind, namespace).get(name)

    async def body(self, item: Item) -> Body:
        return self._bodies[item.ref]

    async def bodies(self, group: str, kind: str, namespace: str = "") -> Sequence[Body] | None:
        if (group, kind) not in self.catalog.kinds:
            self.mark_unread(f"{kind}.{group}".rstrip("."), "the dump has none")
            return None
        try:
            found = self._covered(self.catalog.kinds[group, kind], namespace)
        except Unreadable:
            return None
        return [self._bodies[item.ref] for item in found.values()]

    def _covered(self, kind: Kind, namespace: str) -> dict[str, Item]:
        """An object counts as absent only if the dump covers its kind and namespace."""
        found = self._items.get((kind, namespace), {})
        if not found and not (self._all_namespaces and (kind, "") in self._items):
            raise self.mark_unread(
                kind.crd_name + (f" in {namespace}" if namespace else ""), "the dump has none"
            )
        return found

    def _define(self, spec: object) -> None:
        versions = [text(each, "name") for each in items(spec, "versions") if value(each, "storage")]
        names = text(spec, "names.kind"), text(spec, "names.plural")
        if versions and all(names):
            api_version, namespaced = f"{text(spec, 'group')}/{versions[0]}", text(spec, "scope") != "Cluster"
            self.catalog.add(api_version, *names, namespaced, items(spec, "names.shortNames"))

    def _read(self, document: Document) -> Item:
        body, where = document.body, f"{document.source}:{document.line}"
        for path in ("apiVersion", "kind", "metadata.name"):
            if not text(body, path):
                raise TenureError(f"{where}: the object has no {path}, or it is not a string")
        try:
            meta = from_json(without_nones(body["metadata"]), Meta)
        except ValueError as error:
            raise TenureError(f"{where}: its metadata cannot be read: {error}") from None
        if meta.deletion_timestamp and not meta.deletion_timestamp.tzinfo:
            raise TenureError(f"{where}: deletionTimestamp has no time zone; end it with Z")
        name = body["kind"]
        short = _SHORT_NAMES.get(name, [])
        kind = self.catalog.add(
            body["apiVersion"], name, plural_of(name.lower()), bool(meta.namespace), short
        )
        if kind.namespaced != bool(meta.namespace):
            raise TenureError(f"{where}: either every {name} has a metadata.namespace, or none has")
        return Item(kind, meta)
