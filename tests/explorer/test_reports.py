"""The page, in a real browser, and JUnit, for one exploration of a subject whose every word is markup."""

import contextlib
import copy
from xml.etree import ElementTree

import pytest
import structlog

from tenure.explorer import Apply, Provider, Scenario, Wait
from tenure.explorer.exploration import Exploration
from tenure.explorer.reporting.junit import junit_of
from tenure.explorer.reporting.page import page_of
from tenure.kube.schema.crd import crd_for
from tests.explorer import plain
from tests.support.browser import chromium
from tests.support.store import Store
from tests.support.widgets import Widget

pytestmark = pytest.mark.exploration

MARKUP = "\"'></pre></title><img src=picture.png><script>document.title='ran'</script>&amp;]]>"
WIDGET = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}
LEAK = "reply-lost@1:provider.POST.things"


@contextlib.contextmanager
def store(namespace):
    with Store().serving() as store:
        yield Provider(url=store.url, resources=lambda: {MARKUP + id: 0 for id in list(store.things)})


@pytest.fixture(scope="module")
def outcome(control_plane):
    async def subject(variables):
        structlog.get_logger().info(f"{MARKUP}\x1b\0")
        await plain.subject(plain.disowns_after_any_failed_create, False)(variables)

    steps = [Apply(WIDGET), Wait("Widget", "w", lambda widget: widget["status"]["id"])]
    scenario = Scenario(
        subject=subject, crds=[crd_for(Widget.__kind__)], provider=store, steps=steps, patience=2
    )
    exploration = Exploration(scenario, faults=["reply-lost", "crash-before"])
    exploration.run(control_plane)
    return exploration.outcome


@pytest.fixture(scope="module")
def tab(outcome, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "report.html").write_text(page_of({MARKUP: outcome}, lambda plan: f"replay {MARKUP} {plan}"))
    with chromium(folder / "profile") as tab:
        tab.open(folder / "report.html")
        yield tab


def test_page_loads_nothing_and_shows_the_subjects_words_as_text(tab):
    assert [event["request"]["url"][-11:] for event in tab.seen("Network.requestWillBeSent")] == [
        "report.html"
    ]
    assert tab.seen("Log.entryAdded") == []
    assert tab.each("script, img", "e.tagName") == []
    assert tab.evaluate("document.title") == f"tenure explore: {MARKUP}"
    for selector in "h1", "ol a", "section h2", ".replay", "details pre":
        assert any(MARKUP in text for text in tab.each(selector, "e.textContent")), selector


def test_grid_has_each_plan_at_its_step_and_fault_and_leads_to_its_violation(tab, outcome):
    column = "e.closest('table').rows[0].cells[e.closest('td').cellIndex].textContent"
    marks = tab.each(".mark", f"[e.title, e.closest('tr').cells[0].textContent, {column}]")
    assert len(marks) == len(outcome.plans) == 10
    assert [f"{LEAK}: violation", "provider: POST /things", "reply-lost"] in marks
    assert [
        "crash-before@1:PATCH.widgets.w.status: passed",
        "PATCH widgets/w/status",
        "crash-before",
    ] in marks
    tab.evaluate(f"document.querySelector('.mark[title=\"{LEAK}: violation\"]').click()")
    assert tab.each(":target .replay", "e.textContent") == [f"replay {MARKUP} {LEAK}"]


def test_each_arrow_of_the_diagram_runs_between_the_right_parties(tab):
    box = "e.getBoundingClientRect()"
    parties = dict(tab.each("#s1-v1 .party", f"[Math.round({box}.x + {box}.width / 2), e.textContent]"))
    arrows = tab.each("#s1-v1 .arrow", f"[e.textContent, Math.round({box}.left), Math.round({box}.right)]")
    drawn = [(parties[left], parties[right], text) for text, left, right in arrows]
    assert ("controller", "provider", "GET /things \u2192 200") in drawn
    writes = [i for i, arrow in enumerate(drawn) if not arrow[2].startswith(("GET", "LIST"))][:3]
    assert [drawn[i] for i in writes] == [
        ("user", "API server", "apply Widget w"),
        ("API server", "controller", "PATCH widgets/w (finalizers) \u2192 200"),
        ("controller", "provider", "POST /things \u2192 200the request takes effect and its reply is lost"),
    ]
    backwards = tab.each("#s1-v1 .arrow", "e.matches('.back')")
    assert [backwards[i] for i in writes] == [False, True, False]


def test_junit_has_a_case_for_each_plan_and_fails_those_with_a_violation(outcome):
    [suite] = ElementTree.fromstring(junit_of({"widgets": outcome}).encode())
    failed = {case.get("name"): case[0].text for case in suite if case.find("failure") is not None}
    assert set(failed) == {plan for v in outcome.report().violations for plan in (v.plan, *v.also)}
    assert MARKUP in failed[LEAK] and f"--replay {LEAK}" in failed[LEAK]
    counts = [int(suite.get(name)) for name in ("tests", "failures", "errors")]
    assert counts == [len(outcome.plans) + 1, len(failed), 0]


def test_junit_of_an_unfinished_run_is_not_green(outcome):
    unfinished = copy.copy(outcome)
    unfinished.results, unfinished.finished = {}, False
    [suite] = ElementTree.fromstring(junit_of({"widgets": unfinished}).encode())
    assert (suite.get("errors"), suite.get("skipped")) == ("1", str(len(outcome.plans)))
