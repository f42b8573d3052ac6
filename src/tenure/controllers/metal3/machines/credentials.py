"""The cluster label on the Secret with a host's BMC login. The Secret's contents are never needed."""

from __future__ import annotations

from typing import Any

from tenure import Context, Handle, Index, Secret
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.metal3.machines.changes import Tenancy
from tenure.controllers.metal3.models.hosts import BareMetalHost


def _login(host: BareMetalHost) -> tuple[str, str]:
    return host.namespace, host.spec.bmc.credentials_name if host.spec.bmc else ""


_BY_NAME = Index(Secret, lambda secret: [(secret.namespace, secret.name)])
_USERS = Index(BareMetalHost, lambda host: [(*_login(host), host.metadata.labels.get(CLUSTER_NAME))])


async def label(host: BareMetalHost, cluster: str, ctx: Context) -> None:
    """A Secret that several clusters share keeps the first one's label."""
    for secret in await _secret(host, ctx):
        if CLUSTER_NAME not in secret.metadata.labels:
            await ctx.patch(secret, {"metadata": {"labels": {CLUSTER_NAME: cluster}}})


async def unlabel_if_last(host: BareMetalHost, at: Handle[Tenancy]) -> None:
    cluster = at.site.cluster
    for secret in await _secret(host, at):
        if secret.metadata.labels.get(CLUSTER_NAME) == cluster:
            users = await at.list(_USERS, (*_login(host), cluster))
            if all(user.name == host.name for user in users):
                await at.patch(secret, {"metadata": {"labels": {CLUSTER_NAME: None}}})


async def _secret(host: BareMetalHost, reader: Context | Handle[Any]) -> list[Secret]:
    return list(await reader.list(_BY_NAME, _login(host))) if host.spec.bmc else []
