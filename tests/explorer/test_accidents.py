"""A deleted CRD, a second adopter and a rollback: each finds the controller that it would harm."""

import contextlib
import dataclasses

import pytest

from tenure import TenureError, explorer, replace
from tenure.explorer import Apply, Given, Provider, Scenario, Upgrade, Wait
from tenure.explorer.faults.plans import Recording, kinds_to_uninstall
from tenure.explorer.kubernetes.api_server import CRDS
from tenure.explorer.scenario import State, adoption_of
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.external import entries, holders
from tenure.lifecycle.ledger.states import Vacant
from tenure.lifecycle.reconcile import succession
from tenure.testing.kube import Kube
from tests.explorer import plain
from tests.scenarios import widgets
from tests.support.store import Store
from tests.support.widgets import Widget

WIDGET = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}
READY = Wait("Widget", "w", lambda widget: widget["status"]["id"])
ADOPTION = {"Widget": lambda widget: {"spec": {"adopt": widget["metadata"]["name"]}}}


async def keep_a_named_thing(widget, tools, habit):
    """An ordinary controller: it deletes the thing with the object, whoever made the thing."""
    name = widget.spec.adopt or widget.name
    if widget.deleting:
        if habit != "never lets go while the CRD goes" or not await crd_is_going(tools):
            await tools.remove(name)
            await tools.hold(widget, False)
        return
    widget = await tools.hold(widget)
    if habit != "renames its thing":
        await tools.ensure(name)
    elif thing := await tools.find(name):
        await tools.store("PATCH", f"/{thing['id']}", json={"name": f"{name}-v2"})
    await tools.report(widget)


async def crd_is_going(tools):
    return b"deletionTimestamp" in await tools.client.send("GET", f"{CRDS}/{Widget.__kind__.crd_name}")


@contextlib.contextmanager
def store_by_name(namespace):
    """As with buckets, a thing that is made again has the ID of the one that was destroyed."""
    with Store().serving() as store:

        def resources():
            return {thing["name"]: None for thing in list(store.things.values())}

        yield Provider(url=store.url, resources=resources)


def ordinary(habit="", **options):
    defaults = {
        "subject": plain.subject(keep_a_named_thing, habit),
        "steps": [Apply(WIDGET), READY],
        "provider": store_by_name,
    }
    return Scenario(crds=[crd_for(Widget.__kind__)], patience=2, **defaults | options)


@pytest.fixture
def verdict(control_plane):
    def run(scenario, plan):
        report = explorer.explore(scenario, replay=plan, control_plane=control_plane)
        assert report.plans == 1, report
        assert {violation.plan for violation in report.violations} <= {plan}, report
        return {violation.invariant: violation.detail for violation in report.violations}

    return run


def test_deleted_crd_destroys_a_thing_that_comes_back_under_its_id_and_leaves_the_shared_crd_alone(
    verdict, control_plane
):
    def crd_uid():
        return Kube(control_plane).request("GET", f"{CRDS}/{Widget.__kind__.crd_name}")["metadata"]["uid"]

    explorer.explore(ordinary(), sample=0, control_plane=control_plane)
    before = crd_uid()
    found = verdict(ordinary(), "crd-deleted@1:all")
    assert found == {"destroyed": "w, made in stage 1, went; in the clean run that was kept"}
    assert crd_uid() == before


def test_object_that_holds_up_the_deletion_of_its_crd_is_stuck(verdict):
    found = verdict(ordinary("never lets go while the CRD goes"), "crd-deleted@1:all")
    assert list(found) == ["stuck"] and "Widget w is still terminating" in found["stuck"]


def test_second_adopter_takes_the_first_objects_thing_with_it(verdict):
    found = verdict(ordinary(adoption=ADOPTION), "second-adopter@1:Widget.w")
    assert found["destroyed"].startswith("w, made in stage 1, went")


def test_old_version_that_does_not_know_the_new_name_starts_on_an_empty_thing(verdict):
    versions = (plain.subject(keep_a_named_thing, habit) for habit in ("", "renames its thing"))
    found = verdict(ordinary(subject=Upgrade(*versions), provider=widgets.store), "rolled-back@1:all")
    assert found["duplicate"].startswith("the provider has 2 (thing-002, thing-003)")


def adopt_whatever_is_asked_for(patch):
    async def no_objection(*_):
        pass

    patch(holders, "check_adoptable", no_objection)


def forget_former_names(patch):
    patch(entries.Entries, "resolve", lambda self, slot, driver=None: slot)


def pass_empty_slots(patch):
    passed = succession.Succession._passed

    async def emptied(*arguments):
        return replace(await passed(*arguments), state=Vacant(), carried=None)

    patch(succession.Succession, "_passed", emptied)


@pytest.mark.parametrize(
    ("damage", "plan", "invariant"),
    [
        (adopt_whatever_is_asked_for, "second-adopter@1:Widget.w", "destroyed"),
        (forget_former_names, "rolled-back@1:all", "stuck"),
        (pass_empty_slots, "renamed@2:Widget.w", "leak"),
    ],
)
def test_tenure_without_the_rule_is_caught(verdict, monkeypatch, damage, plan, invariant):
    """With the rule, test_widgets.py finds nothing."""
    damage(monkeypatch.setattr)
    assert invariant in verdict(dataclasses.replace(widgets.growing, patience=2), plan)


def test_faults_that_a_scenario_cannot_have_are_left_out_with_the_reason(explore):
    faults = ["second-adopter", "rolled-back", "crd-deleted", "cloned", "replaced"]
    scenario = ordinary(steps=[Given(WIDGET), READY], without=["cloned"], retained=1)
    report = explore(scenario, faults=faults)
    [note] = report.notes
    assert report.plans == 0
    assert [line.split()[0] for line in note.splitlines()[1:]] == [
        "`rolled-back`",
        "`second-adopter`",
        "`crd-deleted`",
    ]
    assert "`rolled-back` needs an Upgrade as the subject" in note


def test_crds_of_given_and_built_in_kinds_are_not_deleted():
    versions = {"Secret": "v1", "Pool": "example.com/v1", "Claim": "example.com/v1"}
    keys = [("Secret", "s"), ("Pool", "ours"), ("Claim", "a"), ("Claim", "b")]
    run = Recording(applied=dict.fromkeys(keys), given={("Pool", "theirs")})
    state = State({key: {"apiVersion": versions[key[0]]} for key in keys}, {})
    assert kinds_to_uninstall(run, state) == ["Claim"]


def test_adoption_that_is_no_patch_is_refused():
    with pytest.raises(TypeError, match="a function for each kind"):
        ordinary(adoption={"Widget": {"spec": {"adopt": "w"}}})
    with pytest.raises(TenureError, match="must give a merge patch for Widget w, and gave 'w'"):
        adoption_of(ordinary(adoption={"Widget": lambda _: "w"}), ("Widget", "w"), WIDGET)
