"""What the explorer makes of controllers that misbehave in other ways than leaking."""

import asyncio
import contextlib
import re
import threading
import time

import pytest
import structlog

from tenure import ConfigMap, TenureError, explorer
from tenure.explorer import Apply, Change, Command, Given, Provider, Scenario, Wait
from tenure.explorer.kubernetes.samples import Samples
from tenure.explorer.running.jobs import Jobs
from tenure.kube.errors import ApiError
from tenure.kube.schema.crd import crd_for
from tenure.runtime.logs import log
from tests.explorer import plain
from tests.support.store import Store
from tests.support.widgets import Widget

WIDGET = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}
STEPS = [Apply(WIDGET), Wait("Widget", "w", lambda widget: widget["status"]["id"])]


def seconds_waited(violation):
    return int(re.search(r"; waited (\d+) s$", violation.detail)[1])


@pytest.fixture
def verdict(control_plane):
    def run(reconcile, steps=STEPS, invariants=(), patience=2, longest_requeue=None, **options):
        subject, crds = plain.subject(reconcile, True), [crd_for(Widget.__kind__)]
        scenario = Scenario(
            subject=subject,
            crds=crds,
            steps=steps,
            invariants=invariants,
            patience=patience,
            longest_requeue=longest_requeue,
        )
        return explorer.explore(scenario, control_plane=control_plane, **options)

    return run


def test_controller_that_empties_a_finalizer_list_harms_a_stranger(verdict):
    async def reconcile(widget, tools, _):
        if widget.deleting:
            await tools.client.patch(widget, {"metadata": {"finalizers": None}})
        else:
            await tools.report(await tools.hold(widget))

    [violation] = verdict(reconcile, faults=["held"]).violations
    assert (violation.invariant, violation.plan) == ("foreign", "held@1:Widget.w")


def test_controller_that_writes_to_an_untouched_object_harms_a_stranger(verdict):
    async def reconcile(widget, tools, _):
        if not widget.status.id:
            await tools.client.patch(await tools.child_of(widget), {"data": {"a": "b"}})
            await tools.report(widget)

    stranger = Given({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "child"}}, untouched=True)
    [violation] = verdict(reconcile, [stranger, *STEPS], sample=0).violations
    assert (violation.invariant, violation.plan) == ("foreign", "clean")


def test_child_with_a_generated_name_is_duplicated_by_a_lost_reply(verdict):
    async def reconcile(widget, tools, _):
        if not widget.status.id:
            child = {"metadata": {"generateName": "child-", "ownerReferences": [plain.owner(widget)]}}
            await tools.client.send("POST", ConfigMap.__kind__.path(widget.namespace), child)
            await tools.report(widget)

    report = verdict(reconcile, replay="reply-lost@1:POST.configmaps")
    assert "duplicate" in [violation.invariant for violation in report.violations]


def test_scenarios_own_invariant_is_reported_under_its_name(verdict):
    def nothing_is_held(state):
        assert not any(obj["metadata"].get("finalizers") for obj in state.objects.values()), "a finalizer"

    [violation] = verdict(plain.never_looks_again, invariants=[nothing_is_held], sample=0).violations
    assert (violation.invariant, violation.detail.partition("\n")[0]) == ("nothing_is_held", "a finalizer")


def test_resource_to_adopt_is_a_leak_only_once_its_object_has_had_a_finalizer(control_plane):
    resources = {}

    @contextlib.contextmanager
    def provider(namespace):
        resources[namespace] = {"old": {}}
        yield Provider(resources=lambda: resources[namespace], adopted=["old"])

    async def releases_only_what_its_status_names(widget, tools, _):
        if not widget.deleting:
            await tools.report(await tools.hold(widget))
            return
        if widget.status.id:
            resources[widget.namespace].clear()
        await tools.client.patch(widget, {"metadata": {"finalizers": None}})

    subject, crds = plain.subject(releases_only_what_its_status_names, True), [crd_for(Widget.__kind__)]
    scenario = Scenario(subject=subject, crds=crds, provider=provider, steps=STEPS, patience=2)
    report = explorer.explore(scenario, faults=["deleted"], control_plane=control_plane)
    assert report.plans == 2
    assert [(v.invariant, v.plan, v.also) for v in report.violations] == [
        ("leak", "deleted@1:PATCH.widgets.w.status", [])
    ]


def test_object_made_again_has_the_users_changes_but_not_what_the_controller_wrote_into_the_spec(verdict):
    first_seen = {}

    async def reconcile(widget, tools, _):
        first_seen.setdefault(widget.metadata.uid, widget)
        if "tier" in widget.metadata.labels and widget.spec.size != 7:
            widget = await tools.client.patch(widget, {"spec": {"size": 7}})
        await tools.report(widget)

    change = Change("Widget", "w", {"metadata": {"labels": {"tier": "b"}}})
    steps = [*STEPS, change, Wait("Widget", "w", lambda widget: widget["spec"]["size"] == 7)]
    report = verdict(reconcile, steps, replay="name-reused@2:Widget.w")
    assert (report.plans, report.violations) == (1, [])
    *_, original, second = first_seen.values()
    assert (second.metadata.labels["tier"], second.spec) == ("b", original.spec)


def test_plan_whose_fault_never_fires_is_named_and_not_counted(verdict):
    report = verdict(plain.never_looks_again, replay="late@1:PUT.nothing")
    assert (report.plans, report.not_fired) == (0, ["late@1:PUT.nothing"])


def test_a_sample_replaces_the_plans_that_never_fire(verdict):
    first = []

    async def reconcile(widget, tools, _):
        if not first:
            first.append(widget)
            for chance in "abcdef":
                widget = await tools.client.patch(widget, {"metadata": {"labels": {"chance": chance}}})
        await tools.report(widget)

    report = verdict(reconcile, faults=["crash-before"], sample=1, seed=1)
    assert (report.plans, report.violations) == (1, []) and report.not_fired


def test_logs_after_an_exploration_go_where_they_did_and_show_no_local_variables(verdict, caplog, capsys):
    configured = structlog.get_config()
    verdict(plain.never_looks_again, replay="clean")
    assert structlog.get_config() == configured

    structlog.reset_defaults()
    verdict(plain.never_looks_again, replay="clean")
    try:
        password = "hunter" + "2"
        raise KeyError(len(password))
    except KeyError:
        log.exception("failed")
    assert "hunter2" not in caplog.text + "".join(capsys.readouterr())
    assert "KeyError: 7" in caplog.text


def test_timed_requeue_is_waited_out_before_anything_is_called_stuck(verdict, monkeypatch):
    """The controller's timer fires only once the explorer's patience has run out."""
    timer, idle = threading.Event(), Jobs.idle
    monkeypatch.setattr(Jobs, "idle", lambda jobs: timer.set() or idle(jobs))

    async def reconcile(widget, tools, _):
        try:
            await tools.report(widget)
        except ApiError:
            while not timer.is_set():
                await asyncio.sleep(0.05)
            await tools.report(widget)

    options = {"replay": "error-500@1:PATCH.widgets.w.status", "patience": 1}
    [violation] = verdict(reconcile, **options).violations
    assert violation.invariant == "stuck" and 1 <= seconds_waited(violation) <= 3
    report = verdict(reconcile, longest_requeue=3, **options)
    assert (report.plans, report.violations) == (1, [])
    assert report.notes[0].startswith("runs that settled only after a timed requeue: 1, within")


def test_what_stays_stuck_is_waited_for_once_and_its_causes_are_told_apart(verdict):
    async def gives_up(widget, tools, _):
        with contextlib.suppress(ApiError):
            if not widget.deleting and widget.metadata.uid not in seen:
                seen.add(widget.metadata.uid)
                await tools.report(await tools.hold(widget))
        if widget.deleting:
            await tools.client.patch(widget, {"metadata": {"finalizers": None}})

    seen = set()
    report = verdict(gives_up, faults=["error-500", "error-409"], patience=1, longest_requeue=2)
    assert [(v.plan, v.also) for v in report.violations] == [
        ("error-500@1:PATCH.widgets.w", ["error-409@1:PATCH.widgets.w"]),
        ("error-500@1:PATCH.widgets.w.status", ["error-409@1:PATCH.widgets.w.status"]),
    ]
    # The requeue counts from the last write, and no wait is longer than two of them.
    assert all(2 <= seconds_waited(violation) <= 5 for violation in report.violations)


def test_throttled_write_says_when_to_come_back(verdict):
    took = []

    async def reconcile(widget, tools, _):
        if not widget.status.id:
            began = time.monotonic()
            await tools.report(widget)
            took.append(time.monotonic() - began)

    report = verdict(reconcile, replay="error-429@1:PATCH.widgets.w.status")
    assert (report.plans, report.violations) == (1, [])
    # The client obeys Retry-After by itself.
    assert took[-1] >= 1


def test_finding_in_the_clean_run_is_reported_once_and_the_plans_find_more(verdict):
    async def reconcile(widget, tools, _):
        if not (widget.deleting or widget.status.id):
            widget = await tools.hold(widget)
            child = {"metadata": {"generateName": "child-", "ownerReferences": [plain.owner(widget)]}}
            await tools.client.send("POST", ConfigMap.__kind__.path(widget.namespace), child)
            await tools.report(widget)

    report = verdict(reconcile, faults=["reply-lost"], patience=1)
    assert [(v.invariant, v.plan, v.also) for v in report.violations][:2] == [
        ("stuck", "clean", []),
        ("duplicate", "reply-lost@1:POST.configmaps", []),
    ]
    assert report.plans == 3
    assert "and so are inconclusive: 2." in report.notes[0]


def test_sample_that_loses_a_status_field_is_a_note_and_its_plan_goes_on(control_plane):
    async def reports_once(widget, tools, _):
        if widget.namespace not in served:
            served.add(widget.namespace)
            await tools.report(widget)

    served, crds = set(), [crd_for(Widget.__kind__)]
    samples = Samples(
        subject=plain.subject(reports_once, True), crds=crds, steps=(), samples=[WIDGET], patience=1
    )
    report = explorer.explore(samples, replay="restore@1:status", control_plane=control_plane)
    assert (report.plans, report.violations) == (1, [])
    assert report.notes[0].endswith("Widget w: status.id is missing")


def test_sample_whose_create_is_refused_is_not_taken_as_settled(control_plane):
    @contextlib.contextmanager
    def full_store(namespace):
        with Store().serving() as store:
            store.full = True
            yield Provider(url=store.url, resources=store.things.copy)

    async def reports_whatever_happens(widget, tools, _):
        if not widget.status.id:
            with contextlib.suppress(Exception):
                await tools.ensure(widget.name)
            await tools.report(widget)

    subject, crds = plain.subject(reports_whatever_happens, True), [crd_for(Widget.__kind__)]
    options = {"subject": subject, "crds": crds, "provider": full_store, "patience": 1}
    refusal = "the provider refused POST /things with 422: the quota is used up"
    with pytest.raises(TenureError, match=f"(?s){refusal}.*Provider.variables"):
        explorer.explore(Samples(steps=(), samples=[WIDGET], **options), control_plane=control_plane)
    report = explorer.explore(Scenario(steps=STEPS, **options), sample=0, control_plane=control_plane)
    assert f"even without a fault, {refusal}" in report.notes


def test_crd_of_a_version_that_kubernetes_has_dropped_is_named(control_plane):
    old = crd_for(Widget.__kind__) | {"apiVersion": "apiextensions.k8s.io/v1beta1"}
    with pytest.raises(
        TenureError, match=r"widgets\.widgets\.tenure\.dev is apiextensions\S+, .* convert it"
    ):
        explorer.explore(Scenario(subject=Command("true"), crds=[old], steps=[]), control_plane=control_plane)


def test_manifest_names_its_owner_without_a_uid(verdict):
    async def reconcile(widget, tools, _):
        await tools.report(widget)

    def is_owned(state):
        if child := state.objects.get(("ConfigMap", "child")):
            uids.append(child["metadata"]["ownerReferences"][0]["uid"])
            assert uids[-1] == state.objects["Widget", "w"]["metadata"]["uid"]

    uids, owner = [], {"apiVersion": WIDGET["apiVersion"], "kind": "Widget", "name": "w"}
    metadata = {"name": "child", "ownerReferences": [owner], "annotations": {"a": "b"}}
    child = Apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    steps, faults = [STEPS[0], child, STEPS[1]], ["replaced", "name-reused", "restore"]
    report = verdict(reconcile, steps, [is_owned], faults=faults, patience=1)
    assert (report.plans, report.violations, len(set(uids))) == (5, [], 10)
    with pytest.raises(TenureError, match="the owner Widget w does not exist"):
        verdict(reconcile, [child, *STEPS])
