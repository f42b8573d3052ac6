"""What a plan says, and that a real run then does the same."""

import contextlib
import random

import pytest

from tenure import ConfigMap, Meta, Namespace, Resource, Secret, Wait, controller, resource
from tenure.kinds.core import ServiceAccount
from tenure.kube.schema.crd import crd_for
from tenure.planning import reports
from tenure.planning.reports import summary
from tenure.testing import eventually
from tests.lifecycle.test_children import app, inject, spreading
from tests.lifecycle.test_driver_kinds import Tenant, replacing, tenant
from tests.support.objects import set_finalizers
from tests.support.planning import actions, reasons
from tests.support.widgets import (
    TaggedThings,
    Widget,
    WidgetStatus,
    inherit_from_status,
    site_of,
    widget_controller,
    widgets,
)


def manifest(name="w", **spec):
    return {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec}


def settle(shop, name="w"):
    def check():
        widget = shop.says("Ready", name=name)
        return widget["status"]["observedGeneration"] == widget["metadata"]["generation"]

    eventually(check)


@pytest.fixture
def ready(shop, run_controllers):
    def make(*targets, **spec):
        with run_controllers(*targets or [widgets], time_scale=0.01):
            shop.kube.apply(manifest(**spec))
            settle(shop)

    return make


def test_settled_object_is_unchanged(plan, ready):
    ready(steps=["main", "child:c"])
    made = plan()
    assert (made.changes, made.unknown, made.unchanged, made.is_safe) == ([], [], 1, True)


def test_manifest_that_omits_a_field_shows_what_goes_with_it(plan, ready):
    ready(steps=["main", "child:c", "old"])
    made = plan(apply=[manifest(size=2), manifest("new")])
    assert actions(made) == ["create main", "update main thing-001", "delete old thing-002", "delete c"]
    assert [change.warrant for change in made.changes[2:]] == ["SlotDropped", "ChildDropped"]
    assert "      size: 1 -> 2" in list(reports.as_text(made))
    assert (reasons(made), made.unchanged, made.is_safe) == (["AfterCreate"], 0, False)


def test_misspelt_api_version_fails_the_plan_unless_its_crd_comes_with_it(plan):
    typo = manifest() | {"apiVersion": "widget.tenure.dev/v1"}
    crd = crd_for(Widget.__kind__)
    crd["metadata"]["name"], crd["spec"]["group"] = "widgets.widget.tenure.dev", "widget.tenure.dev"
    assert [(r.reason, r.error) for r in plan(apply=[typo]).unknown] == [("NotInstalled", True)]
    assert [(r.reason, r.error) for r in plan(apply=[crd, typo]).unknown] == [("NotInstalled", False)]


def test_plan_matches_the_run_for_random_changes(shop, plan, run_controllers):
    rng, store, seen = random.Random(19), shop.store, set()

    def children():
        return {c["metadata"]["name"] for c in shop.kube.list(ConfigMap)} - {"kube-root-ca.crt"}

    for _ in range(8):
        steps = rng.sample(["a", "b", "c", "child:x", "child:y"], rng.randint(1, 4))
        spec = manifest(
            steps=steps, size=rng.choice([1, 2]), policy=rng.choice(["delete", "delete", "retain"])
        )
        planned = plan(apply=[spec]).changes
        things, stones, kids = (
            {id: t["size"] for id, t in store.things.items()},
            shop.tombstones(),
            children(),
        )
        with run_controllers(widgets, time_scale=0.01):
            shop.kube.apply(spec)
            settle(shop)
        done = [("create", None) for id in store.things if id not in things]
        done += [
            ("update", id)
            for id, size in things.items()
            if store.things.get(id, {"size": size})["size"] != size
        ]
        done += [("delete", id) for id in things if id not in store.things]
        done += [("retain", id) for name, (_, id) in shop.tombstones().items() if name not in stones]
        done += [("create", name) for name in children() - kids] + [
            ("delete", name) for name in kids - children()
        ]
        said = [(c.action, c.child.rpartition("/")[2] if c.child else c.id) for c in planned]
        assert sorted(said, key=str) == sorted(done, key=str)
        seen |= {action for action, _ in done}
    assert seen == {"create", "update", "delete", "retain"}


@pytest.mark.parametrize("use", ["passed on", "looked at", "looked at and caught"])
def test_nothing_is_called_deleted_because_the_plan_stopped_early(plan, ready, use):
    @controller(Widget, drivers=[TaggedThings], owns=[ConfigMap])
    async def renamed(widget, ctx):
        thing = await ctx.external("new", TaggedThings, site_of(widget), 1)
        with contextlib.suppress(Exception) if "caught" in use else contextlib.nullcontext():
            id = thing["id"] if use == "passed on" else f"id-{thing['id']}"
            await ctx.owns(ConfigMap(metadata=Meta(name="address"), data={"id": id}))
            return WidgetStatus(id=id)

    ready()
    made = plan(renamed)
    rest = ["create address", "delete main thing-001"] if use == "passed on" else []
    assert (actions(made), reasons(made), made.is_safe) == (["create new", *rest], ["AfterCreate"], not rest)
    assert rest or "not reached: main" in made.unknown[0].message


def test_provider_that_does_not_answer_fails_the_plan_and_its_readers_are_unknown(shop, plan, ready):
    ready()
    shop.kube.install_crds(tenant)
    shop.kube.create(Tenant(metadata=Meta(name="t")))
    fault = shop.store.faults.answer(503, "token-of-acme is over its quota")
    made = plan(widgets, tenant)
    assert (made.changes, made.unchanged, made.is_safe) == ([], 0, False)
    assert [(r.reason, r.error) for r in made.unknown] == [("DependsOnUnknown", False), ("Failed", True)]
    assert "[redacted] is over its quota" in made.unknown[1].message
    fault.lift()
    hang = shop.store.faults.hang()
    assert "TimedOut" in reasons(plan(timeout=0.5)) and hang.struck


def test_driver_without_differences_is_not_called_unchanged(plan, ready):
    class Silent(TaggedThings):
        name = "TaggedThings"

        def differences(self, at, want, found):
            return None

    @controller(Widget, drivers=[Silent])
    async def silent(widget, ctx):
        await ctx.external("main", Silent, site_of(widget), 1)

    ready()
    made = plan(silent)
    assert (reasons(made), made.unchanged, made.is_safe) == (["NoDifferences"], 0, True)


def test_taking_over_shows_an_adoption(shop, plan):
    id = shop.store.add(size=3)
    shop.create(metadata={"finalizers": ("example.com/old",)})
    shop.kube.patch(Widget, "w", {"status": {"id": id}}, status=True)
    made = plan(widget_controller(finalizer="example.com/old", inherit=inherit_from_status))
    assert (actions(made), made.unknown) == ([f"adopt main {id}", f"update main {id}"], [])


def test_deletion_shows_what_blocks_it_and_a_namespace_takes_everything(shop, plan, run_controllers):
    with run_controllers(widgets, tenant, time_scale=0.01):
        shop.ready(policy="retain")
        shop.kube.create(Tenant(metadata=Meta(name="t")))
        eventually(lambda: shop.kube.get(Tenant, "t")["status"].get("id"))
    blocked = plan(widgets, tenant, delete=[(Widget, "w"), (Secret, "login")])
    assert (blocked.changes, blocked.removed, reasons(blocked)) == ([], [], ["InUse", "Held", "InUse"])
    assert "waiting for Tenant" in blocked.unknown[-1].message
    made = plan(widgets, tenant, delete=[(Namespace, shop.kube.namespace)])
    assert (actions(made), made.unknown) == (["delete main thing-002", "retain main thing-001"], [])
    assert {name.split()[0] for name in made.removed} >= {"Secret", "Tenant", "Widget"}


def test_plan_of_one_namespace_knows_the_guards_of_a_controller_that_serves_all(shop, plan, ready):
    ready(steps=["main", "child:c"])
    set_finalizers(shop.kube, Secret, "login", ["in-use.tenure.dev/widget_widgets.tenure.dev"])
    made = plan(delete=[(Namespace, shop.kube.namespace)])
    assert (actions(made), made.unknown) == (["delete main thing-001", "delete c"], [])


def test_plan_does_not_look_again_after_a_delete_that_it_has_not_sent(shop, plan, ready):
    ready(steps=["a", "b"])
    before = len(shop.store.faults.requests)
    assert actions(plan(delete=[(Widget, "w")])) == ["delete b thing-002", "delete a thing-001"]
    assert sum("id=thing-002" in path for _, path in shop.store.faults.requests[before:]) == 1


def test_deleting_an_owner_reaches_its_dependents_past_another_controller(shop, plan, ready):
    ready()
    owner = shop.kube.create(ConfigMap(metadata=Meta(name="owner")))["metadata"]
    set_finalizers(shop.kube, ConfigMap, "owner", ["example.com/theirs"])
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    shop.kube.patch(Widget, "w", {"metadata": {"ownerReferences": [reference]}})
    made = plan(delete=[(ConfigMap, "owner")])
    assert (actions(made), reasons(made)) == (["delete main thing-001"], ["OtherFinalizer"])
    assert made.changes[0].warrant == "OwnerDeleted"


@resource("apiextensions.k8s.io/v1", foreign=True, namespaced=False)
class CustomResourceDefinition(Resource):
    pass


def test_deletion_follows_owners_of_kinds_that_no_controller_watches(shop, plan, ready):
    def account(name, *owners):
        meta = {"ownerReferences": [reference_to(each) for each in owners]}
        return shop.kube.create(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, **meta}}
        )

    def reference_to(obj):
        return {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            **{k: obj["metadata"][k] for k in ("name", "uid")},
        }

    ready()
    top, other = account("top"), account("other")
    middle = account("middle", account("upper", top))
    shop.kube.patch(Widget, "w", {"metadata": {"ownerReferences": [reference_to(middle)]}})
    made = plan(delete=[(ServiceAccount, "top")])
    assert (actions(made), made.unknown, made.unchanged) == (["delete main thing-001"], [], 0)
    assert len(made.removed) == 4
    unrelated = plan(delete=[(ServiceAccount, "other")])
    assert (unrelated.changes, unrelated.unchanged, unrelated.is_safe) == ([], 1, True)

    owners = [reference_to(middle), reference_to(other)]
    shop.kube.patch(Widget, "w", {"metadata": {"ownerReferences": owners}})
    assert plan(delete=[(ServiceAccount, "top")]).changes == []
    both = plan(delete=[(ServiceAccount, "top"), (ServiceAccount, "other")])
    assert actions(both) == ["delete main thing-001"]


def test_a_deletion_that_is_not_known_to_its_end_is_never_called_safe(shop, plan, ready):
    ready()
    shop.kube.create(ConfigMap(metadata=Meta(name="app", finalizers=("example.com/prunes",))))
    for doomed, reason in (
        ((ConfigMap, "app"), "OtherFinalizer"),
        ((Secret, "login"), "InUse"),
        ((CustomResourceDefinition, "widgets.widgets.tenure.dev"), "WholeKind"),
    ):
        made = plan(delete=[doomed])
        assert (made.changes, reason in reasons(made), made.is_safe) == ([], True, False)
        assert summary(made).startswith("Incomplete plan, so there may be more: ")


def test_child_in_the_namespace_of_tombstones_is_a_child(plan):
    made = plan(spreading("tenure-tombstones"), apply=[manifest()])
    assert [change.child for change in made.changes] == [
        "ClusterRole tenure-tombstones",
        "ConfigMap tenure-tombstones/main",
    ]


def test_replacement_fails_the_gate(plan, ready):
    ready(replacing())
    made = plan(replacing(), apply=[manifest(region="south")])
    assert (actions(made), made.is_safe) == (["replace main thing-001"], False)


def test_child_is_shown_field_by_field_without_defaults_or_others_fields(shop, plan, ready):
    assert actions(plan(app, apply=[manifest()])) == ["create app", "create app"]
    ready(app)
    inject(shop.kube)
    assert plan(app).unchanged == 1
    fields = {
        f.field: f.before for change in plan(app, apply=[manifest(size=2)]).changes for f in change.fields
    }
    pod = "spec.template.spec"
    assert fields == {
        "metadata.labels.tier": '"gold"',
        f"{pod}.containers[app].env[DEBUG].name": '"DEBUG"',
        f"{pod}.containers[app].env[DEBUG].value": '"1"',
        f"{pod}.nodeSelector.disk": '"ssd"',
        f"{pod}.serviceAccountName": '"admin"',
        "spec.type": '"NodePort"',
    }


def test_secrets_are_hidden_and_text_stays_text(plan, ready):
    @controller(Widget, owns=[Secret, ConfigMap], reads=[Secret])
    async def leaky(widget, ctx):
        token, region = (await ctx.need(Secret, "login")).text("token"), widget.spec.region
        await ctx.owns(Secret(metadata=Meta(name="s"), data={"k": f"hunter2-{region}".encode()}))
        data = {"url": f"{region}?t={token}", "password": f"hunter2-{region}"}
        await ctx.owns(ConfigMap(metadata=Meta(name="c"), data=data))

    ready(leaky)
    made = plan(leaky, apply=[manifest(region="<b>|@team`\n[x](y)")])
    markdown = list(reports.as_markdown(made))
    everything = str([*reports.as_text(made), *markdown, reports.as_data(made)])
    assert actions(made) == ["update s", "update c"]
    assert not any(secret in everything for secret in ("hunter2", "aHVudGVy", "token-of-acme"))
    assert markdown[-1].count("|") == 4 and not any(
        text in markdown[-1] for text in ("<b>", "@", "`", "[", "\n")
    )


def test_steps_tasks_and_requests_are_not_run(plan, shop):
    ran = []

    async def record(*_):
        ran.append(True)

    @controller(Widget, drivers=[TaggedThings], tasks=[record])
    async def busy(widget, ctx):
        ctx.task("t", record)
        await ctx.adjust("join them", TaggedThings, site_of(widget), record)
        await ctx.request("DELETE", "/api/v1/namespaces/x")
        await ctx.once("migrate", 1, record)
        raise Wait("Unreached", "")

    shop.create()
    made = plan(busy)
    assert [(c.action, c.detail) for c in made.changes] == [
        ("update", "join them"),
        ("delete", "DELETE /api/v1/namespaces/x"),
    ]
    assert (reasons(made), ran) == (["StepPending"], [])
