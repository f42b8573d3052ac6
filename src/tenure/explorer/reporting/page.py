"""The outcome as one HTML page. It has no script and loads nothing.

It is built as a tree of elements, so that no text from the subject can become markup.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tenure.explorer.faults.plans import AT_A_CALL, AT_A_WATCH, FAULTS, Fault, Plan
from tenure.explorer.faults.timeline import Moment, action_of
from tenure.explorer.reporting.reports import Outcome, Violation
from tenure.explorer.running.trial import Result

_MARKS = {
    "passed": "\u2713",
    "violation": "\u2717",
    "error": "!",
    "inconclusive": "?",
    "never fired": "\u2013",
    "not run": "\u00b7",
}
_LINES = {"user": 2, "API server": 4, "controller": 6, "provider": 8}
"""The line of the diagram's grid on which each party stands."""


def page_of(outcomes: Mapping[str, Outcome], replay_command: Callable[[str], str]) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src-elem 'sha256-{digest}'; style-src-attr 'unsafe-inline'"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": policy}),
        _tag("meta", name="viewport", content="width=device-width"),
        _tag("title", f"tenure explore: {', '.join(outcomes)}"),
        _tag("style", style),
    )
    body = _tag("body")
    for number, (name, outcome) in enumerate(outcomes.items(), 1):
        body.extend(_scenario(f"s{number}", name, outcome, replay_command))
    html = ElementTree.tostring(_tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{html}\n"


def _scenario(
    id: str, name: str, outcome: Outcome, replay_command: Callable[[str], str]
) -> Iterator[Element]:
    report = outcome.report()
    found = {f"{id}-v{number}": pair for number, pair in enumerate(outcome.violations(), 1)}
    yield _tag("h1", name)
    yield _tag("p", report.summary, class_="faint")
    yield from (_tag("p", note, class_="note") for note in (*outcome.errors(), *report.notes))
    if found:
        links = (_tag("a", *_heading(v), href=f"#{anchor}") for anchor, (v, _) in found.items())
        plans = (_tag("code", f" {v.plan}", class_="faint") for v, _ in found.values())
        yield _tag("ol", *(_tag("li", *parts) for parts in zip(links, plans, strict=True)))
    if outcome.plans:
        anchors = {plan: anchor for anchor, (v, _) in reversed(found.items()) for plan in (v.plan, *v.also)}
        yield from _grid(outcome, anchors)
    for anchor, (violation, result) in found.items():
        yield _violation(anchor, violation, result, replay_command(violation.plan))


def _grid(outcome: Outcome, anchors: Mapping[str, str]) -> Iterator[Element]:
    """A column for each kind of fault, and a row for each step. A pair goes by its first fault.

    A plan that only waits out the settle window before its fault shares that fault's cell.
    """
    steps = {call.point: call.text for call in outcome.clean.recording.calls} if outcome.clean else {}
    cells: dict[tuple[int, str, int, int], dict[str, list[Element]]] = {step: {} for step in steps}
    for plan in outcome.plans:
        is_aged = plan[0].kind == "aged"
        fault = plan[-1 if is_aged else 0]
        step = fault[1:] if fault.kind in AT_A_CALL else (fault.stage, _step_of(fault), 1, 1)
        column = fault.kind if len(plan) == 1 or is_aged else "pairs"
        cells.setdefault(step, {}).setdefault(column, []).append(_mark(outcome, plan, anchors))
    columns = [kind for kind in (*FAULTS, "pairs") if any(kind in row for row in cells.values())]
    titles = (_tag("th", _tag("span", k), scope="col", title=FAULTS.get(k, "two faults")) for k in columns)
    body, stage = _tag("tbody"), None
    for step in sorted(filter(cells.get, cells), key=lambda step: step[0]):
        if stage != (stage := step[0]):
            is_last = outcome.clean and stage > len(outcome.clean.recording.states)
            title = f"Stage {stage}" + (": deleting what is left" if is_last else "")
            body.append(_tag("tr", _tag("th", title, colspan=str(len(columns) + 1))))
        name = steps.get(step, step[1]) + (f" ({step[2]})" if step[2] > 1 else "")
        marks = (_tag("td", *cells[step].get(column, ())) for column in columns)
        body.append(_tag("tr", _tag("th", name, scope="row"), *marks))
    yield _tag("h2", "Plans")
    head = _tag("thead", _tag("tr", _tag("th", "Step"), *titles))
    yield _tag("div", _tag("table", head, body, class_="grid"), class_="scroll")
    yield _tag("p", "\u2003".join(f"{mark} {verdict}" for verdict, mark in _MARKS.items()), class_="legend")


def _step_of(fault: Fault) -> str:
    if fault.kind in AT_A_WATCH:
        return f"WATCH {fault.target}"
    if fault.kind == "restore" or fault.target == "all":
        return "settled: all objects"
    return "settled: " + fault.target.partition("=")[0].replace(".", " ", 1)


def _mark(outcome: Outcome, plan: Plan, anchors: Mapping[str, str]) -> Element:
    id, verdict = outcome.id_of(plan), outcome.results[plan].verdict if plan in outcome.results else "not run"
    link = {"href": f"#{anchors[id]}"} if id in anchors else {}
    style = "mark " + verdict.replace(" ", "-")
    return _tag("a" if link else "span", _MARKS[verdict], class_=style, title=f"{id}: {verdict}", **link)


def _heading(violation: Violation) -> list[Element]:
    return [_tag("span", violation.invariant, class_="invariant"), _tag("span", f": {violation.detail}")]


def _violation(anchor: str, violation: Violation, result: Result, command: str) -> Element:
    return _tag(
        "section",
        _tag("h2", *_heading(violation)),
        _tag("div", _sequence(result.timeline.excerpt(before=12, longest=40)), class_="scroll"),
        _tag("p", "Replay it with:"),
        _tag("pre", command, class_="replay"),
        *([_tag("p", f"The same in {', '.join(violation.also)}", class_="faint")] if violation.also else []),
        _tag(
            "details",
            _tag("summary", "The end of the controller's log"),
            _tag("pre", violation.log or "(empty)"),
        ),
        id=anchor,
        class_="violation",
    )


def _sequence(runs: list[list[Moment]]) -> Element:
    diagram = _tag("div", class_="sequence")
    for party, line in _LINES.items():
        diagram.append(_tag("div", class_="lifeline", style=f"grid-area: 1 / {line} / {len(runs) + 3}"))
        diagram.append(_tag("div", party, class_="party", style=f"grid-area: 1 / {line}"))
    for row, run in enumerate(runs, 2):
        if not run:
            diagram.append(_tag("div", "\u2026", class_="aside", style=f"grid-row: {row}"))
            continue
        moment, place = run[0], f"grid-row: {row}"
        diagram.append(_tag("div", f"{moment.seconds:.2f} s", class_="time", style=place))
        style, text = "aside", action_of(run)
        if moment.arrow:
            start, end = map(_LINES.__getitem__, moment.arrow)
            style = "arrow back" if end < start else "arrow"
            place += f"; grid-column: {min(start, end)} / {max(start, end)}"
            text = text.removeprefix("user: ").replace("provider: ", "").replace(" -> ", " \u2192 ")
        why = [_tag("span", moment.fault, class_="why")] if moment.fault else []
        diagram.append(_tag("div", text, *why, class_=style + (" fault" if why else ""), style=place))
    return diagram


def _tag(tag: str, /, *content: Element | str, **attributes: str) -> Element:
    """Any text comes before the children."""
    element = Element(tag, {name.removesuffix("_"): value for name, value in attributes.items()})
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if not isinstance(part, str))
    return element
