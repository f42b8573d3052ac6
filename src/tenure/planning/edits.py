"""What `-f` does to the overlay."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from tenure.kube.admission.edits import edit_problems
from tenure.kube.admission.offline import validate
from tenure.kube.admission.rules import rules_of
from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.client.discovery import NotServed, discover
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.base import from_json, to_json
from tenure.kube.model.patches import difference, merged
from tenure.kube.model.resource import Kind
from tenure.kube.model.versions import api_versions, convert
from tenure.planning.changes import Remark
from tenure.planning.overlay import Address, Object, Overlay, address_of
from tenure.runtime.cache import Cache

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def check(documents: Sequence[Document], kinds: Iterable[Kind]) -> None:
    """Raises for manifests that the API server would refuse. Our models of other kinds may be partial."""
    own = [kind for kind in kinds if kind.origin == "own"]
    faults = [str(finding) for finding in validate(documents, own) if not finding.warning]
    for document in documents:
        metadata = document.body.get("metadata")
        named = isinstance(metadata, dict) and isinstance(metadata.get("name"), str) and metadata["name"]
        if not faults and not named:
            faults.append(
                f"{document.source}:{document.line}: metadata.name is required, and must be a string"
            )
    if faults:
        raise TenureError("\n".join(faults))


class Edits:
    def __init__(self, overlay: Overlay, cache: Cache, kinds: Collection[Kind]) -> None:
        self.remarks: list[Remark] = []
        self.applied: set[Address] = set()
        """The objects that have a manifest."""
        self._overlay, self._cache, self._kinds = overlay, cache, kinds
        self._coming: list[tuple[object, object]] = []  # The kinds whose CRDs are among the manifests.

    async def apply(self, document: Document, namespace: str) -> None:
        """As `kubectl apply`: what an earlier manifest set and this one does not is removed."""
        body, client = document.body, self._cache.client
        match body:
            case {"kind": "CustomResourceDefinition", "spec": {"group": group, "names": {"kind": name}}}:
                self._coming.append((group, name))
        known = (k for k in self._kinds if k.name == body["kind"] and body["apiVersion"] in api_versions(k))
        model = next(known, None)
        if model:
            body = _defaulted(convert(body, model, model.api_version), model)
            body = convert(body, model, client.served(model).api_version)
        try:
            kind = await discover(client, body["apiVersion"], body["kind"])
        except NotServed as error:
            fails = bool(model) or (body["apiVersion"].rpartition("/")[0], body["kind"]) not in self._coming
            self.remarks.append(
                Remark(f"{document.source}:{document.line}", "NotInstalled", str(error), fails)
            )
            return
        metadata = {
            key: body["metadata"][key]
            for key in ("name", "labels", "annotations")
            if body["metadata"].get(key)
        }
        place = {"namespace": body["metadata"].get("namespace") or namespace} if kind.namespaced else {}
        try:
            path = kind.path(place.get("namespace", ""), metadata["name"])
        except (ValueError, TypeError) as error:
            raise TenureError(f"{document.source}:{document.line}: {error}") from None
        before = await self._overlay.load(path)
        extra = {key: body["metadata"][key] for key in ("ownerReferences",) if body["metadata"].get(key)}
        manifest = _as_stored({**body, "metadata": metadata | place | extra})
        after = merged(_without_applied(before, model) if before else {}, manifest)
        self.applied.add(address := address_of(path)[0])
        if before and model and model.origin == "own":
            problems = await edit_problems(before, after, model, client)
            if refusals := [str(problem) for problem in problems if not problem.warning]:
                ref = kind.ref(address.namespace, address.name)
                message = f"{document.source}:{document.line}: {'; '.join(refusals)}"
                self.remarks.append(Remark(str(ref), "EditRefused", message, error=True))
                return
        self._overlay.put(address, before, after)


def _defaulted(body: Object, kind: Kind) -> Object:
    """With what the kind's own admission webhook adds."""
    with contextlib.suppress(ValueError):
        obj = from_json(body, kind.model)
        return dict(merged(body, difference(to_json(obj), to_json(rules_of(kind).defaulted(obj)))))
    return body


def _as_stored(manifest: Object) -> Object:
    stored = {key: value for key, value in manifest.items() if key != "status"}
    if manifest["kind"] == "Secret" and (texts := stored.pop("stringData", None)):
        encoded = msgspec.to_builtins({key: str(text).encode() for key, text in texts.items()})
        stored["data"] = {**(stored.get("data") or {}), **encoded}
    return stored


def _without_applied(obj: Object, model: Kind | None) -> Object:
    """The object without the fields that came from a manifest."""
    whole, metadata = obj, obj["metadata"]
    with contextlib.suppress(KeyError, msgspec.DecodeError):
        last = msgspec.json.decode(metadata.get("annotations", {})[_LAST_APPLIED], type=dict)
        return _stripped(obj, _renamed(last, last.get("apiVersion"), whole, model))
    entries = [e for e in metadata.get("managedFields", ()) if not e.get("subresource")]
    entries = [e for e in entries if e["manager"].partition("/")[0] != FIELD_MANAGER]
    applied = [entry for entry in entries if entry["operation"] == "Apply"]
    for entry in applied or entries:
        fields = _renamed(_as_values(entry.get("fieldsV1", {})), entry.get("apiVersion"), whole, model)
        # Among updates, a manifest's annotations cannot be told from those that other programs have added.
        obj = _stripped(obj, fields if applied else {**fields, "metadata": {}})
    return obj


def _renamed(fields: Object, api_version: str | None, obj: Object, model: Kind | None) -> Object:
    """Fields that were written in another version, under the names that they have in the object's."""
    if not model or api_version == obj["apiVersion"] or api_version not in api_versions(model):
        return fields
    try:
        part = _picked(convert(obj, model, str(api_version)), fields)
        part |= {"apiVersion": api_version, "kind": obj["kind"], "metadata": {}}
        return convert(part, model, obj["apiVersion"]) | {"metadata": fields.get("metadata")}
    except TenureError:  # The functions may need a whole object. Most names are the same in both versions.
        return fields


def _picked(value: Any, fields: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(fields, dict) and fields):
        return value
    return {key: _picked(inner, fields[key]) for key, inner in value.items() if key in fields}


def _as_values(fields: Object) -> Object:
    """A `fieldsV1` tree in the shape of the object. A list counts as one value."""
    return {key[2:]: _as_values(inner) for key, inner in fields.items() if key.startswith("f:")}


def _stripped(obj: Object, given: Object) -> Object:
    def without(value: Object, fields: Object) -> Object:
        kept = {key: inner for key, inner in value.items() if key not in fields}
        deeper = (
            k
            for k, inner in value.items()
            if isinstance(inner, dict) and isinstance(fields.get(k), dict) and fields[k]
        )
        return kept | {key: rest for key in deeper if (rest := without(value[key], fields[key]))}

    metadata = {
        key: part for key in ("labels", "annotations") if (part := (given.get("metadata") or {}).get(key))
    }
    content = {key: value for key, value in given.items() if key not in ("metadata", "status")}
    return without(obj, content) | {"metadata": without(obj["metadata"], metadata)}
