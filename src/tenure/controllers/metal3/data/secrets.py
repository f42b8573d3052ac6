"""A Metal3Data's Secrets. An existing one is never rewritten, so a host always gets the same data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tenure import Context, Index, Meta, Secret, Wait
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.kinds import GROUP, Metal3Data, SecretName
from tenure.controllers.metal3.rendering.documents import as_yaml
from tenure.controllers.metal3.rendering.inputs import BadInput

_BY_NAME = Index(Secret, lambda secret: [(secret.namespace, secret.name)])


def secret_name(preset: SecretName | None, default: str, namespace: str) -> SecretName:
    if not (preset and preset.name):
        return SecretName(name=default, namespace=namespace)
    if preset.namespace not in ("", namespace):
        raise BadInput(f"Secret {preset.name} must be in {namespace}, not in {preset.namespace}")
    return preset


async def keep_secrets(ctx: Context) -> None:
    """Ties our own Secrets to their data again, after a restore that dropped owner references."""
    for secret in await ctx.children(Secret):
        if owner_of(secret, Metal3Data) is None and not secret.deleting:
            await ctx.owns(Secret(metadata=Meta(name=secret.name)))


async def is_missing(name: str, data: Metal3Data, ctx: Context) -> bool:
    """Waits for a Secret that is about to be removed: it may hold addresses that have been released."""
    found = await ctx.list(_BY_NAME, (data.namespace, name))
    if not found:
        return True
    [secret] = found
    if secret.deleting:
        raise Wait("SecretDeleting", f"waiting for {secret.ref} to go; it will be rendered again")
    owner = owner_of(secret, Metal3Data)
    if owner and owner.uid != data.metadata.uid:
        other = await ctx.get(Metal3Data, owner.name, status=False)
        if other is None or other.metadata.uid != owner.uid or other.deleting:
            raise Wait("SecretDeleting", f"waiting for {secret.ref}, of an earlier Metal3Data, to go")
    return False


async def create_secret(
    name: str, key: str, document: Mapping[str, Any], machine: Machine, ctx: Context
) -> None:
    metadata = Meta(name=name, labels={CLUSTER_NAME: machine.spec.cluster_name})
    await ctx.owns(Secret(metadata=metadata, type=f"{GROUP}/secret", data={key: as_yaml(document)}))
