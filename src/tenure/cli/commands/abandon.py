"""`tenure abandon`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.examining import (
    ObjectNamespace,
    Yes,
    confirmed,
    finish,
    object_argument,
    show,
)
from tenure.cli.options import Context, Kubeconfig, Output, flag
from tenure.cli.output import count, print_json

if TYPE_CHECKING:
    from tenure.doctor.abandonment import Plan

_MOST_SHOWN = 20


def abandon(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="KIND/NAME", help="A terminating object.", show_default=False),
    ] = None,
    namespace: ObjectNamespace = "",
    finalizer: Annotated[
        str | None, flag("--finalizer", metavar="NAME", help="The finalizer to remove, if there are several.")
    ] = None,
    yes: Yes = False,
    listing: Annotated[bool, flag("--list", help="Show the tombstones instead.")] = False,
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Remove one finalizer, after showing and recording what that leaves behind."""
    if listing:
        if words or finalizer:
            raise typer.BadParameter("it takes no object and no finalizer", param_hint="--list")
        return _list(namespace, output, kubeconfig, context)
    argument = object_argument(words)
    from tenure.doctor import abandonment
    from tenure.doctor.live import Live
    from tenure.doctor.source import find_named
    from tenure.kube.client.connect import connect
    from tenure.kube.model.base import to_json
    from tenure.lifecycle.ledger.tombstones import NAMESPACE

    async def prepare() -> Plan:
        async with await connect(kubeconfig, context=context) as client:
            source = await Live.open(client)
            item = await find_named(source, argument, namespace or client.transport.namespace)
            return await abandonment.plan(source, item, finalizer)

    async def carry_out() -> list[str]:
        async with await connect(kubeconfig, context=context) as client:
            return await abandonment.carry_out(client, plan)

    plan = finish(prepare())
    show(_describe(plan), sys.stderr if output == "json" else sys.stdout)
    names = finish(carry_out()) if yes or confirmed(f"Remove {plan.finalizer}?") else []
    if output == "json":
        about = {"object": plan.item.ref._asdict(), "finalizer": plan.finalizer, "removed": bool(names)}
        left = {"left": to_json(plan.entries), "unknown": plan.uncertainty or None, "tombstones": names}
        print_json(about | left | _consequences(plan))
    elif names:
        show([f"Removed {plan.finalizer}.", *(f"Tombstone: ConfigMap {NAMESPACE}/{name}" for name in names)])
    else:
        show(["Nothing was changed. Answer y, or pass --yes."])
    raise typer.Exit(0 if names else 1)


def _consequences(plan: Plan) -> dict[str, object]:
    known = plan.known and {
        "project": plan.known.project,
        "protects": plan.known.protects,
        "leaks": plan.known.leaks,
        "wayOut": plan.known.way_out,
    }
    lists = {"awaited": plan.awaited, "dependents": plan.dependents, "applied": plan.applied}
    return {
        **{key: [item.ref._asdict() for item in found] for key, found in lists.items()},
        "known": known,
        "signsOfLife": plan.signs_of_life,
        "unread": plan.unread,
    }


def _describe(plan: Plan) -> Iterator[str]:
    from tenure.doctor.drawing import unread
    from tenure.doctor.ledgers import describe_entry

    yield f"Removing {plan.finalizer} from {plan.item.ref} leaves behind:"
    for entry in plan.entries:
        yield f"  - {describe_entry(entry)}"
        yield f"      site: {json.dumps(entry.site, ensure_ascii=False)}"
        yield f"      marker: {entry.marker}"
    awaited = {item.ref for item in plan.awaited}
    yield from _some([f"{item.ref}, which it waits for" for item in plan.awaited])
    yield from _some([f"{item.ref}, which it applied" for item in plan.applied if item.ref not in awaited])
    if plan.known:
        yield f"  - {plan.known.leaks}"
        yield f"The finalizer belongs to {plan.known.project}, and is there for {plan.known.protects}."
        yield f"The safe way out: {plan.known.way_out}."
    elif plan.uncertainty:
        yield f"  - unknown: {plan.uncertainty}"
    elif not plan.entries:
        yield "  - nothing at any provider"
    if plan.dependents:
        yield "These dependents lose their owner. The garbage collector deletes each that has no other, and"
        yield "a controller that needs the owner in order to clean up can then no longer do so:"
        yield from _some([f"{i.ref}{', terminating' if i.deleting else ''}" for i in plan.dependents])
    if others := [name for name in plan.item.meta.finalizers if name != plan.finalizer]:
        yield f"The object stays until these go too: {', '.join(others)}"
    if plan.signs_of_life:
        yield f"Its controller appears to be running and may yet finish: see tenure why {plan.item.argument}"
        yield from (f"  {line}" for line in plan.signs_of_life)
    yield from unread(plan.unread)


def _some(lines: list[str]) -> Iterator[str]:
    yield from (f"  - {line}" for line in lines[:_MOST_SHOWN])
    if len(lines) > _MOST_SHOWN:
        yield f"  and {len(lines) - _MOST_SHOWN} more; -o json lists them all"


def _list(namespace: str, output: str, kubeconfig: str | None, context: str | None) -> None:
    from tenure.doctor import drawing
    from tenure.doctor.ledgers import describe_entry
    from tenure.kube.client.connect import connect
    from tenure.kube.model.base import to_json
    from tenure.lifecycle.ledger.tombstones import Tombstone, read_tombstones

    async def read() -> dict[str, Tombstone | None]:
        async with await connect(kubeconfig, context=context) as client:
            return await read_tombstones(client)

    found = finish(read())
    stones = {name: s for name, s in found.items() if s and namespace in ("", s.owner.namespace)}
    unread = {name: "it is damaged, or of a newer format" for name, stone in found.items() if stone is None}
    if output == "json":
        listed = [{"name": name, **to_json(stone)} for name, stone in stones.items()]
        return print_json({"tombstones": listed, "unread": unread})
    for name, stone in sorted(stones.items(), key=lambda pair: pair[1].at):
        left = describe_entry(stone.entry) if stone.entry else f"finalizer {stone.finalizer}"
        show([f"{stone.at:%Y-%m-%d %H:%M} {stone.why:9} {stone.owner}, {left} ({name})"])
    return show([count(len(stones), "tombstone"), *drawing.unread(unread)])
