"""Each of people's actions makes one flaw destroy a resource, and does no harm without that flaw."""

import contextlib

import pytest

from tenure import ConfigMap, Namespace, TenureError, explorer
from tenure.explorer import Apply, Change, CloningProvider, Delete, LastEdit, Scenario, Upgrade, Wait
from tenure.kube.schema.crd import crd_for
from tests.explorer import plain
from tests.support.store import Store
from tests.support.widgets import Widget

WIDGET = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}
READY = Wait("Widget", "w", lambda widget: widget["status"]["id"])
RETAIN = {"spec": {"policy": "retain"}}


async def keep_a_thing(widget, tools, flaw):
    """A controller without the lifecycle layer. The thing carries the UID, and annotations do the rest."""

    async def note(**notes):
        return await tools.client.patch(widget, {"metadata": {"annotations": notes}})

    async def delete(ids):
        for id in ids:
            if await tools.store("GET", params={"id": id}):
                await tools.store("DELETE", f"/{id}")

    notes, here = widget.metadata.annotations, (await tools.client.get(Namespace, "kube-system")).metadata.uid
    if notes.get("cluster", here) != here:
        if flaw == "marks a copy's thing":
            await tools.store("PATCH", f"/{notes['id']}", json={"marker": here})
        if widget.deleting and flaw != "keeps a copy's finalizer":
            await delete([notes["id"]] if flaw == "serves a copy" else [])
            await tools.hold(widget, False)
        return
    marked = [thing["id"] for thing in await tools.store("GET", params={"marker": widget.metadata.uid})]
    if flaw == "trusts the annotation" and "id" in notes:
        marked = [notes["id"]]
    if widget.deleting:
        policy = notes.get("policy") if flaw == "goes by the recorded policy" else widget.spec.policy
        await delete(marked[:1] if policy == "delete" else [])
        await tools.hold(widget, False)
        return
    if flaw == "deletes what it has not recorded":
        await delete(id for id in marked if id != notes.get("id"))
        marked = [id for id in marked if id == notes.get("id")]
    if flaw == "remakes an older version's thing" and notes.get("version") != flaw:
        await delete(marked)
        marked = []
    widget = await tools.hold(widget)
    id = marked[0] if marked else await tools.store("POST", json={"marker": widget.metadata.uid})
    wanted = {"id": id, "cluster": here, "policy": widget.spec.policy, "version": flaw}
    await tools.report(widget if wanted.items() <= notes.items() else await note(**wanted), id)


@contextlib.contextmanager
def store(namespace):
    with Store().serving() as store:
        yield CloningProvider(
            url=store.url, resources=store.things.copy, clone=lambda id: store.add(**store.things[id])
        )


def scenario(flaw="", next_flaw="", **options):
    defaults = {
        "subject": Upgrade(plain.subject(keep_a_thing, flaw), plain.subject(keep_a_thing, next_flaw)),
        "steps": [Apply(WIDGET), READY, LastEdit("Widget", "w", RETAIN, retains=1)],
    }
    return Scenario(crds=[crd_for(Widget.__kind__)], provider=store, **defaults | options)


@pytest.fixture
def verdict(control_plane):
    def run(*flaws, plan, **options):
        report = explorer.explore(
            scenario(*flaws, patience=2, **options), replay=plan, control_plane=control_plane
        )
        assert report.plans == 1, report
        return {violation.invariant: violation.detail for violation in report.violations}

    return run


@pytest.mark.parametrize(
    ("plan", "flaws", "detail"),
    [
        ("replaced@1:Widget.w", ["deletes what it has not recorded"], "thing-001, made in stage 1, went"),
        ("old-export@1:Widget.w", ["deletes what it has not recorded"], "thing-001, made in stage 1, went"),
        ("cloned@1:all", ["deletes what it has not recorded"], "thing-002, which a person made as a clone"),
        ("copied@1:all", ["serves a copy"], "thing-001, made in stage 1, went"),
        ("edit-then-delete@1:Widget.w", ["goes by the recorded policy"], "asked to retain 1, and 0 remain"),
        ("upgraded@1:all", ["", "remakes an older version's thing"], "thing-001, made in stage 1, went"),
    ],
    ids=lambda value: value.partition("@")[0] if "@" in value else "",
)
def test_action_makes_a_flawed_controller_destroy_a_resource(verdict, plan, flaws, detail):
    assert detail in verdict(*flaws, plan=plan)["destroyed"]


def test_every_action_fires_and_the_controller_without_a_flaw_survives_it(explore):
    actions = ["replaced", "old-export", "copied", "cloned", "edit-then-delete", "upgraded"]
    report = explore(scenario(), faults=actions)
    assert (report.plans, report.not_fired) == (len(actions), [])


@pytest.mark.parametrize(
    ("flaw", "invariant"), [("marks a copy's thing", "foreign"), ("keeps a copy's finalizer", "stuck")]
)
def test_copy_must_change_nothing_and_finish_deleting(verdict, flaw, invariant):
    assert "second cluster" in verdict(flaw, plan="copied@1:all")[invariant]


def test_retained_resource_that_goes_in_place_of_the_live_one_is_seen_although_the_count_is_right(verdict):
    steps = [Apply(WIDGET | RETAIN), READY, Delete("Widget", "w"), Apply(WIDGET), READY]
    options = {"plan": "old-export@3:Widget.w:2", "steps": steps, "retained": 1}
    found = verdict("trusts the annotation", **options)
    assert list(found) == ["destroyed"] and found["destroyed"].startswith("thing-001")
    assert verdict(**options) == {}


def test_export_with_a_slot_fewer_makes_a_controller_that_goes_by_the_spec_leak(verdict):
    async def reconcile(widget, tools, _):
        if not widget.deleting:
            widget = await tools.hold(widget)
        for name in widget.spec.steps:
            await (tools.remove(name) if widget.deleting else tools.ensure(name))
        await (tools.hold(widget, False) if widget.deleting else tools.report(widget, widget.spec.steps[-1]))

    grown = Wait("Widget", "w", lambda widget: widget["status"]["id"] == "extra")
    steps = [Apply(WIDGET), READY, Change("Widget", "w", {"spec": {"steps": ["main", "extra"]}}), grown]
    found = verdict(
        plan="old-export@2:Widget.w=deleted:2", subject=plain.subject(reconcile, True), steps=steps
    )
    assert found == {"leak": "the provider still has 1 (thing-002)"}


def test_child_that_is_swapped_for_a_new_one_is_destroyed(verdict):
    async def reconcile(widget, tools, _):
        if not widget.deleting and not widget.metadata.finalizers:
            if child := await tools.client.get(ConfigMap, "child", widget.namespace):
                await tools.client.delete(child)
            await tools.make_child(widget)
        await tools.report(await tools.hold(widget, not widget.deleting))

    found = verdict(plan="replaced@1:Widget.w", subject=plain.subject(reconcile, True))
    assert found["destroyed"].startswith("ConfigMap child")


def test_last_edit_of_an_object_that_no_step_applies_is_refused(explore):
    with pytest.raises(TenureError, match="a LastEdit names Widget typo"):
        explore(scenario(steps=[Apply(WIDGET), READY, LastEdit("Widget", "typo", RETAIN)]))
