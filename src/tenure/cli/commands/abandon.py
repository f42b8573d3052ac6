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
    from tenure.cleanup.abandon import Preview
    from tenure.lifecycle.ledger.format import Entry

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
    from tenure.cleanup import abandon as abandoning
    from tenure.doctor.sources.live import Live
    from tenure.doctor.sources.source import find_named
    from tenure.kube.client.connect import connect
    from tenure.lifecycle.ledger.tombstones import NAMESPACE

    async def prepare() -> Preview:
        async with await connect(kubeconfig, context=context) as client:
            source = await Live.open(client)
            item = await find_named(source, argument, namespace or client.transport.namespace)
            return await abandoning.preview(source, item, finalizer)

    async def carry_out() -> list[str]:
        async with await connect(kubeconfig, context=context) as client:
            return await abandoning.carry_out(client, preview)

    preview = finish(prepare())
    show(_describe(preview), sys.stderr if output == "json" else sys.stdout)
    names = finish(carry_out()) if yes or confirmed(f"Remove {preview.finalizer}?") else []
    if output == "json":
        about = {"object": preview.item.ref._asdict(), "finalizer": preview.finalizer, "removed": bool(names)}
        left = {
            "left": [_entry_as_data(entry) for entry in preview.entries],
            "unknown": preview.uncertainty or None,
            "tombstones": names,
        }
        print_json(about | left | _consequences(preview))
    elif names:
        show(
            [f"Removed {preview.finalizer}.", *(f"Tombstone: ConfigMap {NAMESPACE}/{name}" for name in names)]
        )
    else:
        show(["Nothing was changed. Answer y, or pass --yes."])
    raise typer.Exit(0 if names else 1)


def _entry_as_data(entry: Entry) -> dict[str, object]:
    """The stored entry has its ID inside `state`. Scripts read it as `id`, whatever the stored format."""
    from tenure.kube.model.base import to_json

    return {**to_json(entry), **({"id": entry.id} if entry.id else {})}


def _consequences(preview: Preview) -> dict[str, object]:
    known = preview.known and {
        "project": preview.known.project,
        "protects": preview.known.protects,
        "leaks": preview.known.leaks,
        "wayOut": preview.known.way_out,
    }
    lists = {"awaited": preview.awaited, "dependents": preview.dependents, "applied": preview.applied}
    return {
        **{key: [item.ref._asdict() for item in found] for key, found in lists.items()},
        "known": known,
        "signsOfLife": preview.signs_of_life,
        "unread": preview.unread,
    }


def _describe(preview: Preview) -> Iterator[str]:
    from tenure.doctor.causes.ledgers import describe_entry
    from tenure.doctor.reports.drawing import unread

    yield f"Removing {preview.finalizer} from {preview.item.ref} leaves behind:"
    for entry in preview.entries:
        yield f"  - {describe_entry(entry)}"
        yield f"      site: {json.dumps(entry.site, ensure_ascii=False)}"
        yield f"      marker: {entry.marker}"
    awaited = {item.ref for item in preview.awaited}
    yield from _some([f"{item.ref}, which it waits for" for item in preview.awaited])
    yield from _some([f"{item.ref}, which it applied" for item in preview.applied if item.ref not in awaited])
    if preview.known:
        yield f"  - {preview.known.leaks}"
        yield f"The finalizer belongs to {preview.known.project}, and is there for {preview.known.protects}."
        yield f"The safe way out: {preview.known.way_out}."
    elif preview.uncertainty:
        yield f"  - unknown: {preview.uncertainty}"
    elif not preview.entries:
        yield "  - nothing at any provider"
    if preview.dependents:
        yield "These dependents lose their owner. The garbage collector deletes each that has no other, and"
        yield "a controller that needs the owner in order to clean up can then no longer do so:"
        yield from _some([f"{i.ref}{', terminating' if i.deleting else ''}" for i in preview.dependents])
    if others := [name for name in preview.item.meta.finalizers if name != preview.finalizer]:
        yield f"The object stays until these go too: {', '.join(others)}"
    if preview.signs_of_life:
        argument = preview.item.argument
        yield f"Its controller appears to be running and may yet finish: see tenure why {argument}"
        yield from (f"  {line}" for line in preview.signs_of_life)
    yield from unread(preview.unread)


def _some(lines: list[str]) -> Iterator[str]:
    yield from (f"  - {line}" for line in lines[:_MOST_SHOWN])
    if len(lines) > _MOST_SHOWN:
        yield f"  and {len(lines) - _MOST_SHOWN} more; -o json lists them all"


def _list(namespace: str, output: str, kubeconfig: str | None, context: str | None) -> None:
    from tenure.doctor.causes.ledgers import describe_entry
    from tenure.doctor.reports import drawing
    from tenure.kube.client.connect import connect
    from tenure.kube.model.base import to_json
    from tenure.lifecycle.ledger.tombstones import Tombstone, read_tombstones

    async def read() -> dict[str, Tombstone | None]:
        async with await connect(kubeconfig, context=context) as client:
            return await read_tombstones(client)

    found = finish(read())
    shown = {name: s for name, s in found.items() if s and namespace in ("", s.owner.namespace)}
    unread = {
        name: "it is damaged, or of a newer format" for name, tombstone in found.items() if tombstone is None
    }
    if output == "json":
        listed = [
            {"name": name, **to_json(each), **({"entry": _entry_as_data(each.entry)} if each.entry else {})}
            for name, each in shown.items()
        ]
        return print_json({"tombstones": listed, "unread": unread})
    for name, tombstone in sorted(shown.items(), key=lambda pair: pair[1].at):
        left = describe_entry(tombstone.entry) if tombstone.entry else f"finalizer {tombstone.finalizer}"
        show([f"{tombstone.at:%Y-%m-%d %H:%M} {tombstone.why:9} {tombstone.owner}, {left} ({name})"])
    return show([count(len(shown), "tombstone"), *drawing.unread(unread)])
