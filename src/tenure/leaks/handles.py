"""What drivers are given during a sweep, when there is no object and no cache."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.builtin import Secret
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Ref, Resource, kind_of
from tenure.lifecycle.declare.driver import SecretRef, SharedSecretRef
from tenure.lifecycle.declare.sites import locate_secret
from tenure.lifecycle.outcomes import NotInstalled
from tenure.runtime.index import Index

K = TypeVar("K", bound=Resource)
R = TypeVar("R")
P = ParamSpec("P")


class Reader:
    """Reads objects from the API server, each only once. It keeps the Secrets, to redact them from errors."""

    def __init__(self, client: Client) -> None:
        self.secrets: list[Secret] = []
        self._client = client
        self._reads: dict[tuple[type, Hashable], Any] = {}

    async def get(self, model: type[K], name: str, namespace: str) -> K | None:
        found = await self._once(model, (namespace, name), lambda: self._client.get(model, name, namespace))
        if isinstance(found, Undecodable):
            raise TenureError(f"{found.ref} cannot be read: {found.error}")
        if isinstance(found, Secret) and found not in self.secrets:
            self.secrets.append(found)
        return found

    async def all(self, model: type[K]) -> Sequence[K]:
        """The objects in every namespace, undecodable ones included. Empty if the kind has no CRD."""
        try:
            return (await self._once(model, None, lambda: self._client.list(model))).items
        except NotInstalled:
            return ()

    async def list(self, model: type[K]) -> Sequence[K]:
        return [obj for obj in await self.all(model) if not isinstance(obj, Undecodable)]

    async def _once(self, model: type[K], key: Hashable, read: Callable[[], Awaitable[R]]) -> R:
        try:
            if (model, key) not in self._reads:
                self._reads[model, key] = await read()
        except ApiError as error:
            if error.code == 404:
                raise NotInstalled(f"the cluster has no {kind_of(model).crd_name}") from None
            raise
        result: R = self._reads[model, key]
        return result


@dataclasses.dataclass(frozen=True)
class SweepHandle:
    """A `Handle` that reads from the API server, and guards nothing that it reads."""

    site: Model
    marker: str
    owner: Ref
    """It has a kind and a namespace, but no name."""
    reader: Reader
    id: str | None = None
    deleting: bool = False
    token: str = ""

    async def secret(self, ref: SecretRef | SharedSecretRef, *, via: Resource | None = None) -> Secret:
        where = locate_secret(ref, via, self.owner.namespace)
        return await self.need(Secret, where.name, namespace=where.namespace)

    async def need(self, model: type[K], name: str, *, namespace: str | None = None, reason: str = "") -> K:
        if found := await self.get(model, name, namespace=namespace):
            return found
        ref = kind_of(model).ref(self.owner.namespace if namespace is None else namespace, name)
        raise TenureError(f"{ref} does not exist")

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, live: bool = False
    ) -> K | None:
        return await self.reader.get(model, name, self.owner.namespace if namespace is None else namespace)

    async def list(self, source: type[K] | Index[K], key: Hashable = None) -> Sequence[K]:
        if isinstance(source, Index):
            found: Sequence[Any] = await self.reader.list(source.kind.model)
            return [obj for obj in found if key in source.keys(obj)]
        return [obj for obj in await self.reader.list(source) if obj.namespace in ("", self.owner.namespace)]

    async def patch(self, other: K, changes: Mapping[str, Any]) -> K:
        raise TenureError(f"a sweep does not change objects such as {other.ref}")

    async def request(self, method: str, path: str, *arguments: object, **options: object) -> Any:
        raise TenureError(f"a sweep does not send a driver's own requests, such as {method} {path}")

    async def blocking(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(function, *args, **kwargs)
