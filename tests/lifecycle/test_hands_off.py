"""Pausing, reporting drift, ignoring fields, and the record of every write to a provider."""

import dataclasses
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Difference, Failure, Fix, Meta, Secret, controller
from tenure.kube.model.redaction import redact
from tenure.lifecycle.external import audit
from tenure.lifecycle.ledger.instructions import instructions_in, may_be_moved_from
from tenure.testing import eventually
from tests.support.command import tenure
from tests.support.objects import annotate, event_notes
from tests.support.volumes import POLICY, Volumes
from tests.support.widgets import Widget, WidgetStatus, site_of, widgets

PAUSED, DRIFT, IGNORE = "tenure.dev/paused", "tenure.dev/drift", "tenure.dev/ignore-fields"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets: run_controllers(*targets, time_scale=0.01)


@dataclasses.dataclass
class Want:
    size: int
    colour: str


class OneRequest(Volumes):
    """Sends every field whenever any differs."""

    async def create(self, at, want):
        return await self.call(at, "POST", "/things", json={**self.keys(at), **vars(want)})

    def differences(self, at, want, found):
        return [Difference(k, found[k], v) for k, v in vars(want).items() if found[k] != v]

    async def update(self, at, want, found):
        await self.call(at, "PATCH", f"/things/{found['id']}", json=vars(want))
        return True


class Opaque(OneRequest):
    """Its want has no field of a difference's name."""

    async def create(self, at, want):
        return await super().create(at, Want(*want))

    def differences(self, at, want, found):
        return super().differences(at, Want(*want), found)

    async def update(self, at, want, found):
        return await super().update(at, Want(*want), found)


class WithFixes(Volumes):
    create = OneRequest.create

    def fixes(self, at, want, found):
        for each in OneRequest.differences(self, at, want, found):
            change = {each.field: each.after}
            hidden = dataclasses.replace(each, sensitive=each.field == "colour")
            yield Fix(
                [hidden], lambda change=change: self.call(at, "PATCH", f"/things/{found['id']}", json=change)
            )


def using(driver):
    async def describe(widget, ctx):
        want = (widget.spec.size, "red") if driver is Opaque else Want(widget.spec.size, "red")
        return WidgetStatus(id=(await ctx.external("main", driver, site_of(widget), want))["id"])

    return controller(Widget, drivers=[driver])(describe)


def test_paused_object_says_so_and_is_neither_changed_nor_torn_down(shop, start):
    start(widgets)
    id = shop.ready()
    shop.kube.patch(Widget, "w", {"metadata": {"annotations": {PAUSED: "true"}}, "spec": {"size": 2}})
    shop.says("Paused", PAUSED)
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.says("Paused")["status"]["observedGeneration"] == 3)
    assert shop.store.things[id]["size"] == 1
    annotate(shop.kube, Widget, "w", {PAUSED: "false"})
    shop.wait_until_clean()


def test_reported_drift_is_named_and_left_until_the_annotation_goes(shop, start):
    start(widgets)
    id = shop.ready()
    annotate(shop.kube, Widget, "w", {DRIFT: "report"})
    shop.kube.patch(Widget, "w", {"spec": {"size": 7}})
    shop.says("Drifted", f"main ({id}) differs in size: 1 -> 7")
    assert shop.store.things[id]["size"] == 1
    annotate(shop.kube, Widget, "w", {DRIFT: None})
    shop.says("Ready")
    assert shop.store.things[id]["size"] == 7


@pytest.mark.parametrize("change", ["create", "make again", "drop", "delete", "adopt"])
def test_object_that_reports_drift_sends_no_write(shop, start, change):
    start(widgets)
    report = {"annotations": {DRIFT: "report"}}
    if change in ("create", "adopt"):
        shop.create(metadata=report, adopt=shop.store.add(size=3) if change == "adopt" else None)
    else:
        shop.ready(steps=("extra", "main"))
        spec = {"steps": ["main"]} if change == "drop" else {}
        shop.kube.patch(Widget, "w", {"metadata": report, "spec": spec})
    if change == "make again":
        shop.store.things.clear()
        shop.change(size=2)
    if change == "delete":
        shop.kube.delete(Widget, "w")
    said = {"drop": "extra is no longer asked for", "delete": DRIFT, "adopt": "size: 3 -> 1"}
    shop.says("DeletionProtected" if change == "delete" else "Drifted", said.get(change, "does not exist"))
    assert len(shop.store.created) == (0 if change in ("create", "adopt") else 2) and not shop.store.deleted
    assert change != "adopt" or [each["marker"] for each in shop.store.things.values()] == [None]
    annotate(shop.kube, Widget, "w", {DRIFT: None})
    shop.wait_until_clean() if change == "delete" else shop.says("Ready")


@pytest.mark.parametrize("driver", [OneRequest, WithFixes, Opaque])
def test_ignored_field_is_created_and_never_overwritten(shop, start, driver):
    start(using(driver))
    thing = shop.store.things[shop.ready(metadata={"annotations": {IGNORE: "spec.colour"}})]
    assert thing["colour"] == "red"
    thing["colour"] = "blue"
    shop.change(size=2)
    if driver is Opaque:
        shop.says("CannotIgnore", "would also overwrite colour")
    else:
        eventually(lambda: thing["size"] == 2)
    assert thing["colour"] == "blue"


def test_every_write_gives_one_log_line_and_one_event(shop, tenure_run):
    process = tenure_run("tests.support.widgets", "--time-scale=0.01")
    made, found = shop.ready(), shop.ready("b", adopt=shop.store.add())
    for size in range(2, 30):
        shop.change(size=size)
        eventually(lambda size=size: shop.store.things[made]["size"] == size)
    metrics = {"Updated": 28, "Created": 1, "Deleted": 1}
    shop.delete()
    eventually(
        lambda: {r: sum(n.startswith(r) for n in event_notes(shop.kube, "w")) for r in metrics} == metrics
    )
    shop.warns(f"Updated: slot main, driver TaggedThings, id {made}, changes size: 28 -> 29")
    shop.warns(f"id {made}, warrant OwnerDeleted")
    shop.warns(f"Adopted: slot main, driver TaggedThings, id {found}", name="b")
    lines = [json.loads(line) for line in process.log.read_text().splitlines()]
    writes = [(line["message"], line["id"]) for line in lines if "driver" in line and "slot" in line]
    assert writes == [("created", made), ("adopted", found), *[("updated", made)] * 28, ("deleted", made)]


def test_record_of_a_sensitive_difference_has_neither_value(shop, start, capfd):
    start(using(WithFixes))
    shop.store.things[shop.ready()]["colour"] = "turquoise"
    shop.change(size=2)
    shop.warns("colour: (hidden) -> (hidden)")
    assert "turquoise" not in capfd.readouterr().err + str(event_notes(shop.kube, "w"))


@pytest.mark.parametrize(
    "shape",
    [str, lambda s: f"user={s};", lambda s: {"dsn": [s]}, lambda s: "x" * 9000 + s + "x" * 9000],
    ids=["whole", "in a text", "nested", "in a long text"],
)
@pytest.mark.parametrize("new", ["new-secret", 'né"w-secret'])
def test_record_of_a_rotation_has_neither_the_new_secret_nor_the_old(shape, new):
    read = [Secret(metadata=Meta(name="login"), data={"auth": new.encode()})]
    change = audit.shown(Difference("auth", shape("old-secret"), shape(new)), lambda text: redact(text, read))
    assert str(change) == "auth: (hidden) -> (hidden)"


def test_record_hides_the_value_of_a_pair_whose_name_says_that_it_is_secret():
    pairs = [{"name": "DB_PASSWORD", "value": "hunter2"}, {"Key": "team", "Value": "shop"}]
    change = str(audit.shown(Difference("env", [], pairs), str))
    assert "hunter2" not in change and "DB_PASSWORD" in change and "shop" in change


def test_metric_counts_objects_by_readiness(shop, start):
    running = start(widgets)
    shop.ready("a"), shop.ready("b")
    shop.create(metadata={"annotations": {PAUSED: "true"}})

    def check():
        text = running.manager.metrics().decode()
        assert 'tenure_objects{kind="Widget",ready="true",reason="Ready"} 2.0' in text
        return 'tenure_objects{kind="Widget",ready="false",reason="Paused"} 1.0' in text

    eventually(check)


KEYS = [POLICY, PAUSED, DRIFT, IGNORE, "tenure.dev/moved-from", "tenure.dev/moved-to", "tenure.dev/move-from"]


@given(
    st.dictionaries(st.sampled_from(KEYS), st.text(max_size=12) | st.sampled_from(["protect", "a/b", "b"]))
)
def test_instructions_are_either_understood_or_refused(annotations):
    meta = Meta(name="w", namespace="a", annotations=annotations)
    names = may_be_moved_from(meta)
    try:
        instructions = instructions_in(meta)
    except Failure as failure:
        assert any(key in str(failure) for key in annotations)
    else:
        assert instructions.policy == annotations.get(POLICY)
        if instructions.moved_from and instructions.moved_from[0] == "a":
            assert instructions.moved_from[1] in names


def test_none_of_tenures_own_annotations_is_taken_for_a_misspelt_instruction():
    own = "ledger ledger-0a1b2c3d owner made-as controller kept passed-from copy-of moved-child retained-for"
    own += " orphaned owner-missing outcome take-over allocator conversion undeleting resolved index place"
    assert (
        instructions_in(Meta(annotations={f"tenure.dev/{name}": "x" for name in own.split()})).policy is None
    )


def test_validate_finds_a_wrong_instruction_on_any_kind():
    text = json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": "a", "annotations": {POLICY: "protected"}},
        }
    )
    result = tenure("validate", "-f", "-", input=text)
    assert result.returncode == 1 and "can only be `retain` or `protect` or `delete`" in result.stdout
