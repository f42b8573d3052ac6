"""The tables of `tenure dev`, with the columns that `kubectl get` shows."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from rich.console import Group, RenderableType
from rich.text import Text

from tenure.cli.output import count, printable
from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError
from tenure.kube.model.resource import Kind

_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_MAX_ROWS = 20
_CONTROL_PLANE = {"kube-apiserver", "kube-controller-manager"}
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclasses.dataclass
class Board:
    """The objects at one moment."""

    tables: dict[str, list[list[str]]] = dataclasses.field(default_factory=dict)
    """For each kind that has objects, the headings and then the rows."""
    objects: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    unready: dict[str, str] = dataclasses.field(default_factory=dict)
    """For each object that is not ready, the reason."""

    @property
    def versions(self) -> list[str]:
        return [obj["metadata"]["resourceVersion"] for obj in self.objects]

    def render(self, verdict: str) -> RenderableType:
        lines = []
        for title, (headings, *rows) in self.tables.items():
            shown = [headings, *rows[:_MAX_ROWS]]
            widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
            head, *body = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in shown)
            lines += [_row(title, "bold"), _row(head, "dim"), *map(_row, body), *_more(len(rows)), Text()]
        reasons = list(self.unready.items())
        lines += [Text(printable(f"{name}: {why}"), "yellow") for name, why in reasons[:_MAX_ROWS]]
        lines += _more(len(reasons))
        summary = count(len(self.objects), "object") + (f", {len(reasons)} not ready" if reasons else "")
        return Group(*lines, Text(f"{verdict}: {summary}", "bold"))


def _row(text: str, style: str = "") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")


def _more(total: int) -> list[Text]:
    return [Text(f"and {total - _MAX_ROWS} more", "dim")] if total > _MAX_ROWS else []


async def read_board(client: Client, kinds: Iterable[Kind], controlled: Collection[str]) -> Board:
    """`controlled` holds the CRD names of the kinds whose readiness matters.

    What the control plane has made for itself is left out, and so are the contents of Secrets.
    """
    board = Board()
    for kind in kinds:
        try:
            reply = await client.send("GET", kind.path(), params={"includeObject": "Object"}, accept=_TABLE)
        except ApiError as error:
            if error.code == 404:  # The user is free to delete a CRD.
                continue
            raise
        table = msgspec.json.decode(reply)
        columns = [
            (i, c["name"].upper()) for i, c in enumerate(table["columnDefinitions"]) if not c["priority"]
        ]
        rows = [["NAMESPACE"] * kind.namespaced + [name for _, name in columns]]
        for row in table["rows"] or ():
            obj = row["object"]
            writers = {entry.get("manager") for entry in obj["metadata"].pop("managedFields", ())}
            if kind.origin != "own" and writers and writers <= _CONTROL_PLANE:
                continue
            if (kind.group, kind.name) == ("", "Secret"):
                obj.pop("data", None)
                obj["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
            namespace = obj["metadata"].get("namespace", "")
            rows.append([namespace] * kind.namespaced + [_cell(row["cells"][i]) for i, _ in columns])
            board.objects.append(obj)
            if kind.crd_name in controlled and (why := why_unready(obj)):
                board.unready[str(kind.ref(namespace, obj["metadata"]["name"]))] = why
        if len(rows) > 1:
            board.tables[kind.crd_name if kind.name in board.tables else kind.name] = rows
    return board


def _cell(value: object) -> str:
    if value is None:
        return ""
    return printable(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def why_unready(obj: dict[str, Any]) -> str:
    """Empty for an object that is ready, or whose status does not say otherwise."""
    status = obj.get("status") or {}
    ready = next((c for c in status.get("conditions") or () if c.get("type") == "Ready"), None)
    if ready and ready.get("status") != "True":
        return ": ".join(filter(None, (ready.get("reason"), ready.get("message")))) or "not ready"
    if obj["metadata"].get("deletionTimestamp"):
        return "being deleted"
    if status.get("errorMessage") or status.get("ready") is False:
        return str(status.get("errorMessage") or "not ready")
    return "not looked at yet" if status.get("observedGeneration") == -1 else ""
