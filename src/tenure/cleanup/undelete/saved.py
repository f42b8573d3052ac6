"""The object's manifest and the list of its children, kept in a Secret while the object may not exist."""

from __future__ import annotations

from typing import Any

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, to_json
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Meta, OwnerReference, Ref
from tenure.lifecycle.ledger.markers import place_of


class Child(Model):
    ref: Ref
    owner: OwnerReference
    """Its reference to the old object."""


class Saved(Model):
    uid: str
    """The old object's."""
    manifest: dict[str, Any]
    children: tuple[Child, ...] = ()


def _where(ref: Ref) -> Meta:
    """A Secret, since a spec may hold a password. It lies where whoever may edit the object can reach it."""
    return Meta(name=f"tenure-undelete-{place_of(ref, '')}", namespace=ref.namespace or "kube-system")


async def load(client: Client, ref: Ref) -> Saved | None:
    where = _where(ref)
    secret = await client.get(Secret, where.name, where.namespace)
    if secret is None:
        return None
    try:
        return msgspec.json.decode((secret.data or {}).get("saved", b""), type=Saved)
    except msgspec.DecodeError as error:
        raise TenureError(f"Secret {where.namespace}/{where.name} is damaged: {error}") from None


async def store(client: Client, ref: Ref, saved: Saved) -> None:
    where, data = _where(ref), {"saved": msgspec.json.encode(saved)}
    if secret := await client.get(Secret, where.name, where.namespace):
        await client.patch(secret, {"data": to_json(data)})
    else:
        await client.create(Secret(metadata=where, data=data))


async def discard(client: Client, ref: Ref) -> None:
    where = _where(ref)
    if secret := await client.get(Secret, where.name, where.namespace):
        await client.delete(secret)
