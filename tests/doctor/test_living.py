"""`why` on Tenure's own objects: those that are not ready, and those that several controllers guard."""

import pytest

from tenure import ConfigMap, Meta, Resource, Secret, Status, controller, resource
from tenure.doctor.causes.reasons import next_step
from tenure.testing import eventually
from tests.support.clinic import HOLD, manifest, names
from tests.support.objects import annotate, as_restored, remove_by_force, wait_for_reason
from tests.support.widgets import DRIVERS, Widget, WidgetSpec, widgets


@resource("clinic.tenure.dev/v1")
class Config(Resource):
    status: Status = Status()


@resource("clinic.tenure.dev/v1")
class Reader(Resource):
    status: Status = Status()


@resource("clinic.tenure.dev/v1")
class Writer(Resource):
    status: Status = Status()


@controller(Config, owns=[ConfigMap], uses=[Secret])
async def configs(config, ctx):
    await ctx.owns(ConfigMap(metadata=Meta(name="copy")))
    await ctx.uses(Secret, "login")


def user_of_the_config(model):
    @controller(model, uses=[Config])
    async def use(obj, ctx):
        await ctx.uses(Config, "c")

    return use


@pytest.fixture
def users(kube, run_controllers):
    controllers = configs, user_of_the_config(Reader), user_of_the_config(Writer)
    kube.install_crds(*controllers)
    kube.create(manifest("Secret", "login"), Config(metadata=Meta(name="c")))
    run_controllers(*controllers, time_scale=0.02)
    wait_for_reason(kube, Config, "c", "Ready")


def test_each_guard_leads_to_its_own_users_and_being_in_use_is_no_root(clinic, kube, namespace, users):
    for model in (Reader, Writer):
        kube.create(model(metadata=Meta(name="u")))
        wait_for_reason(kube, model, "u", "Ready")
    kube.delete(Config, "c")
    wait_for_reason(kube, Config, "c", "InUse")
    report = clinic.finds(
        "config/c", ("in-use", f"Reader {namespace}/u"), ("in-use", f"Writer {namespace}/u")
    )
    guards = [wait for wait in report["waits"] if wait["via"].startswith("in-use.")]
    users = [(wait["via"], report["objects"][wait["object"]]["kind"].lower()) for wait in guards]
    assert len(users) == 2 and all(kind in guard for guard, kind in users)


def test_a_living_object_leads_to_a_dependency_that_is_being_deleted_or_missing(
    clinic, kube, namespace, users
):
    kube.patch(
        Config, "c", {"metadata": {"finalizers": [*kube.get(Config, "c")["metadata"]["finalizers"], HOLD]}}
    )
    kube.delete(Config, "c")
    eventually(lambda: kube.get(Config, "c")["metadata"]["finalizers"] == [HOLD])
    kube.create(Reader(metadata=Meta(name="late", labels={"a": "b"})))
    wait_for_reason(kube, Reader, "late", "DependencyDeleting")
    assert names(clinic.finds("reader/late", ("foreign-finalizer", HOLD))) == ["Reader/late", "Config/c"]

    kube.patch(Config, "c", {"metadata": {"finalizers": None}})
    clinic.finds("reader/late", ("missing", f"Config {namespace}/c"))


def told_about(clinic, reason, name="w"):
    wait_for_reason(clinic.kube, Widget, name, reason)
    told = clinic.text(f"widget/{name}")
    assert f"its controller reports {reason}" in told and "abandon" not in told
    return told


def test_a_ready_object_has_no_root_and_one_that_fails_shows_the_error(clinic, kube, store, run_controllers):
    store.full = True
    run_controllers(widgets, time_scale=0.02)
    kube.create(Widget(metadata=Meta(name="w")))
    assert "the quota is used up" in told_about(clinic, "Refused")
    assert clinic.run("why", "widget/w", "-n", kube.namespace).exit_code == 0
    store.full = False
    wait_for_reason(kube, Widget, "w", "Ready")
    ready = clinic.run("why", "widget/w", "-n", kube.namespace)
    assert (ready.exit_code, ready.stdout) == (0, f"Widget {kube.namespace}/w is not being deleted\n")


def test_a_vanished_stateful_resource_is_named(clinic, kube, store, run_controllers, monkeypatch):
    monkeypatch.setattr(DRIVERS["tagged"], "stateful", True)
    run_controllers(widgets, time_scale=0.02)
    kube.create(Widget(metadata=Meta(name="w"), spec=WidgetSpec()))
    wait_for_reason(kube, Widget, "w", "Ready")
    store.things.clear()
    annotate(kube, Widget, "w", {"again": "1"})
    assert "next: restore the resource at the provider" in told_about(clinic, "Vanished")


def test_a_copy_from_another_cluster_is_named(clinic, kube, store, run_controllers):
    running = run_controllers(widgets, time_scale=0.02)
    kube.create(Widget(metadata=Meta(name="w")))
    wait_for_reason(kube, Widget, "w", "Ready")
    running.stop()
    copy = as_restored(kube.get(Widget, "w"), "annotations", "finalizers")
    remove_by_force(kube, Widget, "w")
    kube.create(copy)
    run_controllers(widgets, time_scale=0.02, installation="another")
    assert "next: manage it from the other cluster" in told_about(clinic, "HeldElsewhere")


def test_the_reason_in_a_living_objects_status_is_its_root(clinic, kube, store):
    path = f"/apis/widgets.tenure.dev/v1/namespaces/{kube.namespace}/widgets/w/status?fieldManager=tenure"
    kube.create(Widget(metadata=Meta(name="w")))
    for reason in (
        "NeverSeen",
        "Ambiguous",
        "NotPruned",
        "NotConverging",
        "Throttled",
        "LedgerFull",
        "Undecodable",
    ):
        ready = {"type": "Ready", "status": "False", "reason": reason, "message": f"all about {reason}"}
        status = {"status": {"conditions": [ready | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}}
        kube.request("PATCH", path, status, content_type="application/merge-patch+json")
        report = clinic.why("widget/w")
        assert [root["nextStep"] for root in report["roots"]] == [next_step(reason, deleting=False)]
        assert next_step(reason, deleting=False) != next_step("SomethingNew", deleting=False)
        assert report["waits"][0]["evidence"] == [f"all about {reason}"]
