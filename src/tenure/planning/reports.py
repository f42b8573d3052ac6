"""A plan as text, as Markdown and as data."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from tenure.planning.changes import ACTIONS, Plan, PlannedChange

_SIGNS = {
    "create": "+",
    "update": "~",
    "adopt": ">",
    "replace": "!",
    "retain": "=",
    "delete": "-",
    "removed": "-",
}
_MARKUP = re.compile(r"[^\w .,/=(){}\"'+-]|_")
_MOST_MARKDOWN = 60_000  # GitHub refuses a comment of over 65,536 characters.


def summary(plan: Plan) -> str:
    counts = Counter(change.action for change in plan.changes)
    unknown = {remark.object for remark in plan.unknown}
    failed = {remark.object for remark in plan.unknown if remark.error}
    objects = [f"{plan.unchanged} unchanged"]
    objects += [f"{len(plan.removed)} removed"] if plan.removed else []
    objects += [f"{len(unknown - failed)} not fully known"] if unknown - failed else []
    objects += [f"{len(failed)} failed"] if failed else []
    actions = ", ".join(f"{counts[action]} to {action}" for action in ACTIONS)
    title = "Incomplete plan, so there may be more" if unknown else "Plan"
    return f"{title}: {actions}. Objects: {', '.join(objects)}."


def as_text(plan: Plan) -> Iterator[str]:
    for name, rows in _rows(plan).items():
        yield name
        for word, text, fields in rows:
            yield f"  {_SIGNS.get(word, '?')} {word:8} {text}"
            yield from (f"      {field}" for field in fields)
        yield ""
    yield summary(plan)


def as_markdown(plan: Plan) -> Iterator[str]:
    yield f"**{summary(plan)}**"
    rows = [(name, *row) for name, each in _rows(plan).items() for row in each]
    # What is destroyed comes first, so that no cut hides it.
    rows.sort(key=lambda row: row[1] not in ("delete", "replace", "error"))
    yield from ["", "| Object | Action | What |", "|---|---|---|"] if rows else []
    size = 0
    for number, (name, word, text, fields) in enumerate(rows):
        line = f"| {_code(name)} | {word} | {'<br>'.join(map(_code, [text, *fields]))} |"
        if (size := size + len(line)) > _MOST_MARKDOWN:
            yield from ["", f"{len(rows) - number} more rows are left out; `-o text` has them all."]
            return
        yield line


def as_data(plan: Plan) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(plan)
    data["changes"] = [
        {key: value for key, value in change.items() if value or key == "id"} for change in data["changes"]
    ]
    return data


def _rows(plan: Plan) -> dict[str, list[tuple[str, str, list[str]]]]:
    rows = defaultdict(list)
    for change in plan.changes:
        rows[change.object].append((str(change.action), _what(change), [*map(str, change.fields)]))
    for name in plan.removed:
        rows[name].append(("removed", "the object itself", []))
    for remark in plan.unknown:
        rows[remark.object].append(
            ("error" if remark.error else "unknown", f"{remark.reason}: {remark.message}", [])
        )
    for remark in plan.warnings:
        rows[remark.object].append(("warning", f"{remark.reason}: {remark.message}", []))
    return dict(sorted(rows.items()))


def _what(change: PlannedChange) -> str:
    resource = " ".join(filter(None, [change.driver, change.id]))
    name = f"{change.slot} ({resource})" if change.slot else change.child
    return "; ".join(filter(None, [name, change.detail, change.warrant and f"warrant {change.warrant}"]))


def _code(text: str) -> str:
    """Inside `code`, GitHub makes no link of an address and no mention of a name."""
    return "<code>" + _MARKUP.sub(lambda match: f"&#{ord(match[0])};", text) + "</code>"
