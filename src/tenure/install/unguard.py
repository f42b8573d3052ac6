"""Lifting the guards of controllers that no longer run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError
from tenure.kube.model.decoding import stand_in
from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.legacy import is_old_guard
from tenure.lifecycle.state.users import controller_of_guard, guard_name, guards_on, without_guards


async def lift_guards(
    controllers: Sequence[Controller[Any]], client: Client, *, dry_run: bool
) -> AsyncIterator[Ref]:
    """Yields each object that had a guard of one of the controllers, under any `--namespace`."""
    for kind in dict.fromkeys(kind for controller in controllers for kind in controller.uses):
        for obj in await _list(client, kind):
            if _guards(obj, controllers):
                if not dry_run:
                    await _lift(client, obj, controllers)
                yield obj.ref


def _guards(obj: Resource, controllers: Collection[Controller[Any]]) -> list[str]:
    new = {guard_name(controller.name, controller.kind.group) for controller in controllers}
    old = {controller.name for controller in controllers}
    return [
        name
        for name in guards_on(obj)
        if (controller_of_guard(name) in old if is_old_guard(name) else "_".join(name.split("_")[:2]) in new)
    ]


async def _list(client: Client, kind: Kind) -> list[Resource]:
    try:
        pages = [page async for page in client.pages(kind.path(), metadata_only=True)]
    except ApiError as error:
        if error.code == 404:
            return []
        raise
    return [
        stand_in(kind, msgspec.json.decode(item, type=Resource).metadata)
        for page in pages
        for item in page.items or ()
    ]


async def _lift(client: Client, obj: Resource | None, controllers: Collection[Controller[Any]]) -> None:
    while obj and (guards := _guards(obj, controllers)):
        try:
            await client.patch(obj, {"metadata": without_guards(obj, guards)})
            return
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            obj = await client.get(obj.__kind__.model, obj.name, obj.namespace)
