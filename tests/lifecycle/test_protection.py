"""`deletion-policy=protect`: on an object, on its namespace, and for an installation."""

import pytest

from tenure import ConfigMap, Meta, Secret, controller
from tenure.kube.errors import ApiError
from tenure.testing import eventually
from tests.support.objects import annotate, finalizers, wait_until_gone
from tests.support.volumes import POLICY, operator, volume, with_password
from tests.support.widgets import Widget, widgets

PROTECT = {"annotations": {POLICY: "protect"}}


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets, time_scale=0.01, **settings)


def annotate_namespace(shop, value):
    annotate(shop.kube, "Namespace", shop.kube.namespace, {POLICY: value})


@pytest.mark.parametrize("where", ["annotation", "Namespace", "--deletion-policy"])
def test_protected_deletion_waits_with_everything_intact_until_a_person_lets_it_go(shop, start, where):
    start(operator(with_password), deletion_policy="protect" if where.startswith("--") else "delete")
    id = shop.ready(metadata=PROTECT if where == "annotation" else {})
    annotate_namespace(shop, "protect" if where == "Namespace" else None)
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected", where)
    assert list(shop.store.things) == [id]
    assert "deletionTimestamp" not in shop.kube.get(Secret, "password")["metadata"]
    annotate(shop.kube, Widget, "w", {POLICY: "delete"})
    shop.wait_until_clean()
    assert shop.kube.get(Secret, "password") is None


def test_disposable_resources_and_children_are_protected_too(shop, start):
    start(widgets)
    id = shop.ready(metadata=PROTECT, steps=("child:notes", "main"))
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected", "tenure undelete")
    assert id in shop.store.things and shop.kube.get(ConfigMap, "notes")
    annotate(shop.kube, Widget, "w", {POLICY: None})
    shop.wait_until_clean()


def test_object_that_holds_nothing_is_protected_by_its_own_annotation(shop, start):
    @controller(Widget)
    async def idle(widget, ctx):
        return None

    start(idle)
    shop.create(metadata=PROTECT)
    eventually(lambda: finalizers(shop.get()))
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected")


def test_foreground_cascade_does_not_take_the_password_of_a_protected_object(shop, start):
    start(operator(with_password))
    shop.ready(metadata=PROTECT)
    data = shop.kube.get(Secret, "password")["data"]
    shop.kube.delete(Widget, "w", propagation="Foreground")
    eventually(lambda: "deletionTimestamp" in shop.kube.get(Secret, "password")["metadata"])
    shop.says("DeletionProtected")
    assert shop.kube.get(Secret, "password")["data"] == data


def test_protection_survives_kubectl_replace(shop, start):
    start(operator())
    shop.ready(metadata=PROTECT)
    shop.replace({**shop.get(), "metadata": {"name": "w"}})
    shop.warns("has been restored")
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected")


def test_protected_object_keeps_a_slot_with_data_that_its_controller_drops(shop, start):
    async def shrinking(widget, ctx):
        if widget.spec.size > 1:
            await volume(widget, ctx, "logs")
        ctx.drop("logs")
        return await volume(widget, ctx)

    start(operator(shrinking))
    shop.ready(metadata=PROTECT, size=2)
    shop.change(size=1)
    shop.says("DeletionProtected", "logs has been dropped")
    assert not shop.store.deleted


@pytest.mark.parametrize(
    ("annotation", "flag", "kept"),
    [("retain", "delete", True), (None, "retain", True), ("delete", "protect", False)],
)
def test_namespace_outranks_the_installation(shop, start, annotation, flag, kept):
    start(operator(), deletion_policy=flag)
    annotate_namespace(shop, annotation)
    id = shop.ready()
    shop.delete()
    assert (id in shop.store.things) == kept == bool(shop.tombstones())


@pytest.mark.parametrize(
    "metadata",
    [
        {"annotations": {POLICY: "Protect"}},
        {"annotations": {"tenure.dev/protect": "true"}},
        {"labels": {POLICY: "protect"}},
        {"annotations": {"tenure.dev/paused": "yes"}},
        {"annotations": {"tenure.dev/drift": "ignore"}},
    ],
    ids=str,
)
def test_instruction_that_is_not_understood_deletes_nothing(shop, start, metadata):
    start(operator())
    id = shop.ready()
    shop.kube.patch(Widget, "w", {"metadata": metadata})
    shop.says("InvalidAnnotation")
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.says("InvalidAnnotation")["status"]["observedGeneration"] == 2)
    assert id in shop.store.things


def test_policy_of_a_namespace_that_is_not_understood_deletes_nothing(shop, start):
    start(operator())
    id = shop.ready()
    annotate_namespace(shop, "protected")
    shop.kube.delete(Widget, "w")
    shop.says("InvalidAnnotation", f"Namespace {shop.kube.namespace}")
    assert id in shop.store.things


def test_data_is_kept_while_its_namespace_cannot_be_read(shop, proxy, tenure_run):
    tenure_run("tests.support.volumes", "--kubeconfig", proxy.kubeconfig, "--time-scale=0.01")
    id = shop.ready()
    refusal = proxy.answer("GET", f"/namespaces/{shop.kube.namespace}$", 403, times=None)
    shop.kube.delete(Widget, "w")
    shop.says("PolicyUnknown", "let the controller get namespaces")
    assert id in shop.store.things
    refusal.lift()
    shop.wait_until_clean()


def test_webhook_refuses_the_delete_unless_the_object_is_being_renamed(shop, start):
    start(operator(), webhooks=True)
    id = shop.ready(metadata=PROTECT)
    shop.ready("other")
    annotate_namespace(shop, "protect")
    for name, source in ("w", "its annotation"), ("other", "Namespace"):
        with pytest.raises(ApiError, match=f"{name} is protected by {source}"):
            shop.kube.delete(Widget, name)
    shop.kube.create(Widget(metadata=Meta(name="new", annotations={"tenure.dev/moved-from": "w"})))
    shop.kube.delete(Widget, "w")
    assert shop.says("Ready", name="new")["status"]["id"] == id
    wait_until_gone(shop.kube, Widget, "w")
