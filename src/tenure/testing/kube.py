"""A small synchronous client for tests, in which objects are dicts."""

from __future__ import annotations

import asyncio
import builtins
import copy
import dataclasses
import io
import json
import secrets
import textwrap
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import urllib3

from tenure.install.account import restricted_token
from tenure.kube.client.api import METADATA_LIST, Client
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.client.connect import connect
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.files.manifests import parse_manifests, read_manifests
from tenure.kube.model.base import to_json
from tenure.kube.model.resource import Kind, Resource, kind_of
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.declare.controller import Controller
from tenure.local import ControlPlane
from tenure.targets import Target, distinct, kinds_of, load_targets

T = TypeVar("T")

Object = dict[str, Any]
KindName = str | type[Resource]
Manifest = str | Path | Mapping[str, Any] | Resource
CrdSource = Mapping[str, Any] | type[Resource] | Target

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# Each CRD that was applied, with its state afterwards. Applying one again takes longer than most tests.
_APPLIED: weakref.WeakKeyDictionary[ControlPlane, dict[str, tuple[Object, object]]] = (
    weakref.WeakKeyDictionary()
)


class Kube:
    """Acts as the administrator, in `namespace` unless told otherwise. Errors are ApiErrors.

    A kind is a model, or a name such as `ConfigMap`, `configmaps` or `IPAddress.ipam.cluster.x-k8s.io`.
    """

    def __init__(
        self,
        control_plane: ControlPlane,
        namespace: str = "default",
        *,
        crd_source: Callable[[Kind], Object] = crd_for,
    ) -> None:
        self._crd_source = crd_source
        self.namespace = namespace
        self._plane = control_plane
        # Tests poll, and a TLS handshake costs more than most requests.
        self._pool = urllib3.HTTPSConnectionPool(
            "127.0.0.1",
            control_plane.port,
            ca_certs=str(control_plane.ca_file),
            timeout=65,
            retries=False,
            maxsize=32,
        )
        self._served: builtins.list[Kind] = []

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Any:
        """Any request, with JSON both ways."""
        headers = {
            "Authorization": f"Bearer {self._plane.token}",
            "Content-Type": content_type,
            "Accept": accept,
            "User-Agent": urllib3.util.SKIP_HEADER,  # The API server would name the field manager after it.
        }
        try:
            response = self._pool.urlopen(method, path, None if body is None else json.dumps(body), headers)
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(f"cannot reach the API server: {error}") from error
        if response.status >= 300:
            raise ApiError(response.status, response.data)
        return json.loads(response.data)

    def apply(self, *manifests: Manifest, namespace: str | None = None) -> Object:
        """Applies YAML text, files, dicts or models on the server. Returns the last object as stored."""

        async def apply_all(client: Client) -> Object:
            stored: Object = {}
            for obj in _objects(manifests):
                stored = await apply(client, obj, namespace=namespace or self.namespace)
            return stored

        return self._run(apply_all)

    def create(self, *manifests: Manifest, namespace: str | None = None) -> Object:
        """Like `apply`, but an object that exists is an error, and unknown fields are dropped."""
        stored: Object = {}
        for obj in _objects(manifests):
            stored = self.request("POST", self._collection(obj, namespace), obj)
        return stored

    def get(self, kind: KindName, name: str, *, namespace: str | None = None) -> Object | None:
        """The object, or None if it does not exist."""
        return self._unless_missing("GET", self._path(kind, namespace, name))

    def list(
        self, kind: KindName, *, namespace: str | None = None, selector: str = ""
    ) -> builtins.list[Object]:
        """The objects that match a label selector. `namespace=""` means all namespaces."""
        query = urlencode({"labelSelector": selector})
        return builtins.list(self.request("GET", f"{self._path(kind, namespace)}?{query}")["items"])

    def patch(
        self,
        kind: KindName,
        name: str,
        changes: Mapping[str, Any],
        *,
        namespace: str | None = None,
        status: bool = False,
    ) -> Object:
        """A merge patch: None removes a field, and a list replaces the whole list."""
        path = self._path(kind, namespace, name) + ("/status" if status else "")
        return dict(self.request("PATCH", path, changes, content_type="application/merge-patch+json"))

    def delete(
        self, kind: KindName, name: str, *, namespace: str | None = None, propagation: str = "Background"
    ) -> None:
        """Asks for the deletion and does not wait for it. An object that is already gone is fine."""
        self._unless_missing("DELETE", self._path(kind, namespace, name), {"propagationPolicy": propagation})

    def install_crds(self, *sources: CrdSource) -> None:
        """Installs CRDs given as dicts, and those that models, controllers or targets need.

        Once it returns they are served, and the garbage collector will not wait 30 s to notice them.
        """
        before, known = self._installed(), _APPLIED.setdefault(self._plane, {})
        wanted = {crd["metadata"]["name"]: crd for crd in crds_for(sources, self._crd_source)}
        crds = [crd for name, crd in wanted.items() if known.get(name) != (crd, before.get(name))]
        if not crds:
            return
        self._run(lambda client: install_crds(client, crds))
        after = self._installed()
        known.update({name: (copy.deepcopy(crd), after.get(name)) for name, crd in wanted.items()})
        if {state[:2] for state in after.values()} != {state[:2] for state in before.values()}:
            self._served = []
            self._plane.restart_controller_manager()

    def kubeconfig_for(self, controllers: Sequence[Controller[Any]]) -> Path:
        """A kubeconfig with the rights that `tenure manifests` would give the controllers, and no more."""
        token = self._run(lambda client: restricted_token(client, controllers))
        return self._plane.write_kubeconfig(
            self._plane.folder / f"{secrets.token_hex(8)}.kubeconfig", token=token
        )

    def _installed(self) -> dict[str, tuple[str, int, str]]:
        found = (crd["metadata"] for crd in self.request("GET", _CRDS, accept=METADATA_LIST)["items"] or ())
        return {meta["name"]: (meta["uid"], meta["generation"], meta["resourceVersion"]) for meta in found}

    def _run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with await connect(self._plane.kubeconfig) as client:
                return await work(client)

        # In a thread, because an asynchronous test already has a loop running in this one.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connected()).result()

    def _unless_missing(self, method: str, path: str, body: object = None) -> Object | None:
        try:
            return dict(self.request(method, path, body))
        except ApiError as error:
            if error.object_missing:
                return None
            raise

    def _collection(self, obj: Object, namespace: str | None) -> str:
        group, _, version = obj["apiVersion"].rpartition("/")
        served = dataclasses.replace(self._resolve(f"{obj['kind']}.{group}"), version=version)
        return served.path(obj["metadata"].get("namespace") or namespace or self.namespace)

    def _path(self, kind: KindName, namespace: str | None, name: str = "") -> str:
        where = self._resolve(kind) if isinstance(kind, str) else kind_of(kind)
        return where.path(self.namespace if namespace is None else namespace, name)

    def _resolve(self, name: str) -> Kind:
        matches = _matches(self._served, name) or _matches(self._discover(), name)
        if not matches:
            raise TenureError(f"the API server has no kind {name}; install its CRD with kube.install_crds")
        if len(matches) > 1 and matches[0].group:
            choices = " or ".join(f"{match.name}.{match.group}" for match in matches)
            raise TenureError(f"several kinds are called {name}; write {choices}, or pass the model")
        return matches[0]

    def _discover(self) -> builtins.list[Kind]:
        self._served = [
            Kind(
                Resource,
                group["metadata"].get("name", ""),
                version["version"],
                served["responseKind"]["kind"],
                served["resource"],
                served["scope"] == "Namespaced",
            )
            for root in ("/api", "/apis")
            for group in self.request("GET", root, accept=_DISCOVERY)["items"]
            for version in group["versions"]
            for served in version.get("resources", ())
        ]
        return self._served


def _matches(kinds: list[Kind], name: str) -> list[Kind]:
    word, dot, group = name.lower().partition(".")
    preferred: dict[str, Kind] = {}
    for served in kinds:
        if word in (served.name.lower(), served.plural) and (not dot or served.group == group):
            preferred.setdefault(served.group, served)
    return list(preferred.values())


def _objects(manifests: Iterable[Manifest]) -> Iterator[Object]:
    for manifest in manifests:
        if isinstance(manifest, str):
            text = io.BytesIO(textwrap.dedent(manifest).encode())
            yield from (document.body for document in parse_manifests(text, "<text>"))
        elif isinstance(manifest, Path):
            yield from (document.body for document in read_manifests([manifest]))
        elif isinstance(manifest, Resource):
            kind = manifest.__kind__
            yield {"apiVersion": kind.api_version, "kind": kind.name, **to_json(manifest)}
        else:
            yield dict(manifest)


def crds_for(sources: Iterable[CrdSource], crd_source: Callable[[Kind], Object] = crd_for) -> list[Object]:
    """The CRDs that `Kube.install_crds` installs."""
    crds: list[Object] = []
    kinds: list[Kind] = []
    for source in sources:
        if isinstance(source, Mapping):
            crds.append(dict(source))
        elif isinstance(source, type):
            kinds.append(kind_of(source))
        else:
            kinds += kinds_of(load_targets([source]))
    return crds + [crd_source(kind) for kind in distinct(kinds) if kind.origin != "builtin"]
