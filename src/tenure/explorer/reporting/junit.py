"""The outcome as JUnit XML: a suite for each scenario, and a case for each plan."""

from __future__ import annotations

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from tenure.explorer.faults.plans import plan_id
from tenure.explorer.reporting.reports import Outcome

_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_of(outcomes: Mapping[str, Outcome]) -> str:
    root = ElementTree.Element("testsuites")
    root.extend(_suite(name, outcome) for name, outcome in outcomes.items())
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_IN_XML.sub(lambda m: ascii(m[0])[1:-1], text) + "\n"
    )


def _suite(name: str, outcome: Outcome) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=name, time=f"{outcome.seconds:.1f}")

    def case(title: str, seconds: float = 0, tag: str = "", message: str = "", text: str = "") -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=name, name=title, time=f"{seconds:.2f}")
        if tag:
            ElementTree.SubElement(element, tag, message=message).text = text

    for result in outcome.ended():
        title = plan_id(result.plan)
        match result.verdict:
            case "violation":
                found = [f"{finding.invariant}: {finding.detail}" for finding in result.findings]
                replay = f"replay with --replay {outcome.id_of(result.plan)}"
                text = "\n".join([*found, *result.timeline.lines(), replay, "", result.log])
                case(title, result.seconds, "failure", found[0], text)
            case "error":
                case(title, result.seconds, "error", result.error.partition("\n")[0], result.error)
            case "never fired":
                case(title, result.seconds, "skipped", "its fault never fired")
            case "inconclusive":
                case(title, result.seconds, "skipped", "it went wrong as the clean run did")
            case "passed":
                case(title, result.seconds)
    for plan in (plan for plan in outcome.plans if plan not in outcome.results):
        case(plan_id(plan), 0, "skipped", "not run")
    if not outcome.finished:
        # Without it, a run that was cut off before its first violation would be green.
        case("the exploration", 0, "error", "it did not finish", "\n".join(outcome.report().notes))
    suite.set("tests", str(len(suite)))
    for attribute, tag in _COUNTED.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    return suite
