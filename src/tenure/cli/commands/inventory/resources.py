"""`tenure resources`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.examining import finish, namespace_flag, show
from tenure.cli.options import Context, Kubeconfig, Output
from tenure.cli.output import count, print_json, printable

if TYPE_CHECKING:
    from tenure.inventory.resources import Recorded, Records

_COLUMNS = ("object", "slot", "driver", "id", "state", "origin", "policy")
_WIDEST = 80
"""A longer cell does not widen its column, so that one object cannot blow up every line."""


def resources(
    namespace: Annotated[str, namespace_flag("Only this namespace's objects; by default all.")] = "",
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """List every external resource in the cluster's ledgers and tombstones. Reads only the cluster."""
    from tenure.doctor.reports.drawing import unread
    from tenure.inventory.resources import read_resources
    from tenure.kube.client.connect import connect
    from tenure.kube.model.base import to_json

    async def read() -> Records:
        async with await connect(kubeconfig, context=context) as client:
            return await read_resources(client, namespace)

    records = finish(read())
    if output == "json":
        listed = [to_json(each) | {"object": each.object._asdict()} for each in records.resources]
        print_json({"resources": listed, "unread": records.unread})
    else:
        show([*_table(records.resources), *unread(records.unread)])
    raise typer.Exit(1 if records.unread else 0)


def _table(listed: Sequence[Recorded]) -> Iterator[str]:
    rows = [[name.upper() for name in _COLUMNS]] if listed else []
    rows += [[printable(str(getattr(each, name) or "-")) for name in _COLUMNS] for each in listed]
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
    let_go = sum(each.tombstone is not None for each in listed)
    yield f"{count(len(listed), 'resource')}: {len(listed) - let_go} in ledgers, {let_go} in tombstones"
