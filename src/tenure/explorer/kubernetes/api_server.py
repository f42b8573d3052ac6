"""What all plans share: a control plane and the connections to it."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator

import aiohttp

from tenure.kube.client.api import Client
from tenure.kube.client.connect import connect
from tenure.kube.client.discovery import served_resources
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Resource, is_builtin
from tenure.local import ControlPlane
from tenure.local.relay import new_session

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class ApiServer:
    def __init__(self, plane: ControlPlane, client: Client, session: aiohttp.ClientSession) -> None:
        self.plane = plane
        self.client = client
        self.session = session
        self.controller_token = plane.token
        """What the controller's requests reach the API server with."""
        self.owner_was_unknown = asyncio.Event()
        """Set when an owner is refused for having a new CRD. Admission looks for those every 30 s."""
        self.definitions_are_frozen = False
        """Whether writes to CRDs and webhook configurations, which all plans share, are dry runs."""
        self.tls = ssl.create_default_context(cafile=plane.ca_file)
        self.serving_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        """For the proxies. The control plane's authority vouches for them."""
        pair = plane.authority.issue("explorer", hosts=["127.0.0.1", "localhost"])
        (file := plane.folder / "explorer.pem").write_bytes(pair.certificate + pair.key)
        self.serving_tls.load_cert_chain(file)
        self._kinds: dict[str, list[Kind]] = {}

    async def kinds(self, api_version: str) -> list[Kind]:
        if not self._kinds.get(api_version):
            group, _, version = api_version.rpartition("/")
            self._kinds[api_version] = [
                Kind(
                    Resource,
                    group,
                    version,
                    r.kind,
                    r.name,
                    r.namespaced,
                    "builtin" if is_builtin(group) else "foreign",
                )
                for r in await served_resources(self.client, api_version)
            ]
        return self._kinds[api_version]

    async def kind_at(self, group: str, version: str, plural: str) -> Kind | None:
        with contextlib.suppress(TenureError):
            kinds = await self.kinds(f"{group}/{version}" if group else version)
            return next((kind for kind in kinds if kind.plural == plural), None)
        return None


@contextlib.asynccontextmanager
async def open_api_server(plane: ControlPlane) -> AsyncIterator[ApiServer]:
    async with await connect(plane.kubeconfig) as client, new_session(keep_alive=True) as session:
        yield ApiServer(plane, client, session)
