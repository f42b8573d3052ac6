"""Telling an object's dependencies that what it leaves at a provider may live inside their resources."""

from __future__ import annotations

from collections.abc import Sequence

from tenure.kube.client.api import Client
from tenure.kube.client.discovery import discover_in_group
from tenure.kube.model.decoding import decode_metadata, stand_in
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.format import Ledger
from tenure.lifecycle.ledger.policies import RETAINED_FOR
from tenure.lifecycle.state.users import retained_for


async def retain_dependencies(client: Client, user: Ref, ledger: Ledger, markers: Sequence[str]) -> None:
    for ref in ledger.guards if markers else ():
        kind = await discover_in_group(client, ref.group, ref.kind)
        if not (kind and (data := await client.fetch(kind, ref.name, ref.namespace))):
            continue
        dependency = stand_in(kind, decode_metadata(kind, data).metadata)
        listed = retained_for(dependency, user, markers)
        if listed != dependency.metadata.annotations.get(RETAINED_FOR):
            await client.patch(dependency, {"metadata": {"annotations": {RETAINED_FOR: listed}}})
