"""Applying manifests, and installing CRDs."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from tenure.kube.client.api import APPLY_PATCH, Client
from tenure.kube.client.discovery import NotServed, discover
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.patches import without_nones
from tenure.kube.schema.crd import is_stand_in

# Not the controllers' own manager, so that managedFields tell a manifest's values from theirs.
_APPLY = {"fieldManager": "tenure-apply", "force": "true", "fieldValidation": "Strict"}
# `kubectl get -o yaml` prints these, and they describe an object that may no longer exist.
_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_CRD = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")


async def apply(
    client: Client, manifest: Mapping[str, Any], *, namespace: str | None = None
) -> dict[str, Any]:
    """Creates or updates an object by server-side apply, and returns it. An unknown field is an error.

    A manifest that names no namespace goes to `namespace`, or else to that of the context.
    """
    api_version, kind_name, name = _identity(manifest)
    kind = await discover(client, api_version, kind_name)
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SET_BY_SERVER}
    namespace = metadata.pop("namespace", None) or namespace or client.transport.namespace

    body = {**manifest, "metadata": metadata}

    async def send() -> dict[str, Any]:
        try:
            path = kind.path(namespace, name)
        except ValueError as error:
            raise TenureError(str(error)) from None
        reply = await client.send("PATCH", path, body, params=_APPLY, content_type=APPLY_PATCH)
        return msgspec.json.decode(reply, type=dict[str, Any])

    try:
        return await send()
    except ApiError as error:
        if error.code == 404 and not error.object_missing:
            # The CRD has been removed or replaced since discovery was cached.
            kind = await discover(client, api_version, kind_name, fresh=True)
        elif error.code == 422 and "FieldValueTypeInvalid" in error.causes and body != without_nones(body):
            # A create drops a field that was left blank, and server-side apply refuses it.
            body = without_nones(body)
        else:
            raise
    return await send()


def _identity(manifest: Mapping[str, Any]) -> tuple[str, str, str]:
    metadata = manifest.get("metadata")
    metadata = metadata if isinstance(metadata, Mapping) else {}
    fields: dict[str, Any] = {
        "apiVersion": manifest.get("apiVersion"),
        "kind": manifest.get("kind"),
        "metadata.name": metadata.get("name"),
        "metadata.namespace": "-" if metadata.get("namespace") in (None, "") else metadata["namespace"],
    }
    for path, value in fields.items():
        if value is None or value == "":
            raise TenureError(f"the manifest has no {path}")
        if not isinstance(value, str):
            raise TenureError(f"{path} must be a string; put it in quotes")
    return fields["apiVersion"], fields["kind"], fields["metadata.name"]


async def install_crds(client: Client, crds: Iterable[Mapping[str, Any]], *, timeout: float = 60) -> None:
    """Applies CRDs and returns once they can be used. A stand-in never replaces a real CRD."""
    kind = await discover(client, *_CRD)
    paths = []
    for crd in crds:
        path = kind.path(name=_identity(crd)[2])
        if not (is_stand_in(crd) and await _holds_real_crd(client, path)):
            await apply(client, crd)
        paths.append(path)
    deadline = time.monotonic() + timeout
    for path in paths:
        pause = 0.02
        while obstacle := await _obstacle(client, msgspec.json.decode(await client.send("GET", path))):
            if time.monotonic() > deadline:
                raise TenureError(f"after {timeout:g} s, {obstacle}")
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.5)


async def _holds_real_crd(client: Client, path: str) -> bool:
    try:
        stored = msgspec.json.decode(await client.send("GET", path))
    except ApiError as error:
        if error.object_missing:
            return False
        raise
    # A real CRD that was applied over a stand-in keeps the stand-in's annotation.
    managers = {
        entry["manager"]
        for entry in stored["metadata"].get("managedFields", ())
        if "f:versions" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    return not is_stand_in(stored) or managers != {_APPLY["fieldManager"]}


async def _obstacle(client: Client, crd: dict[str, Any]) -> str | None:
    """Why the CRD cannot be used yet. Raises if waiting will not help."""
    label, spec = f"the CRD {crd['metadata']['name']}", crd["spec"]
    conditions = {item["type"]: item for item in crd.get("status", {}).get("conditions") or ()}
    if crd["metadata"].get("deletionTimestamp"):
        raise TenureError(f"{label} is being deleted; install it again once its objects are gone")
    if conditions.get("NamesAccepted", {}).get("status") == "False":
        raise TenureError(f"{label} clashes with another: {conditions['NamesAccepted'].get('message')}")
    if conditions.get("Established", {}).get("status") != "True":
        return f"{label} is not established"
    for version in spec["versions"]:
        if version["served"]:
            try:
                await discover(
                    client, f"{spec['group']}/{version['name']}", spec["names"]["kind"], fresh=True
                )
            except NotServed:
                return f"{label} is not in discovery"
    return None
