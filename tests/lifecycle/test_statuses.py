"""Where an outcome is shown: in our own status, and in events on the kinds of others."""

from typing import Any

from structlog.testing import capture_logs

from tenure import ConfigMap, Meta, Resource, Status, Wait, controller, from_json, resource
from tenure.kinds.apps import Deployment
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.lifecycle.test_children import deployment
from tests.support.gadgets import NarrowGadget, gadget
from tests.support.objects import condition, wait_for_event, wait_for_reason
from tests.support.widgets import Widget


async def needs_config(obj, ctx):
    await ctx.need(ConfigMap, "config")


def test_kinds_of_others_get_events_and_no_status(kube, gadgets, control_plane):
    kube.create(from_json(deployment(full=0), Deployment), gadget("g"))
    targets = [controller(kind, reads=[ConfigMap])(needs_config) for kind in (Deployment, NarrowGadget)]
    with Running(targets, kube.kubeconfig_for(targets), Settings(namespace=kube.namespace)):
        for name in "app", "g":
            wait_for_event(kube, name, "DependencyMissing: ConfigMap")
        kube.create(ConfigMap(metadata=Meta(name="config")))
        for name in "app", "g":
            wait_for_event(kube, name, "Ready: ")
    for obj in kube.get(Deployment, "app"), kube.get(NarrowGadget, "g"):
        assert not [entry for entry in obj["metadata"]["managedFields"] if entry["manager"] == "tenure"]


@resource("statuses.tenure.dev/v1")
class Plain(Resource):
    spec: Any = None
    status: Status = Status()


def test_status_without_a_subresource_is_written_once(kube):
    crd = crd_for(Plain.__kind__)
    del crd["spec"]["versions"][0]["subresources"]
    kube.install_crds(crd)
    targets = [controller(Plain, reads=[ConfigMap])(needs_config)]
    with (
        capture_logs() as logs,
        Running(targets, kube.kubeconfig_for(targets), Settings(namespace=kube.namespace)),
    ):
        kube.create(Plain(metadata=Meta(name="p"), spec={"a": 1}))
        wait_for_reason(kube, Plain, "p", "DependencyMissing")
        kube.create(ConfigMap(metadata=Meta(name="config")))
        ready = wait_for_reason(kube, Plain, "p", "Ready")
    assert ready["status"]["observedGeneration"] == ready["metadata"]["generation"] == 3
    assert kube.get(Plain, "p") == ready
    assert not [entry for entry in logs if entry["log_level"] in ("warning", "error")]


@resource("statuses.tenure.dev/v1")
class Untyped(Resource):
    spec: Any = None
    status: Any = None


def test_untyped_object_gets_the_keys_that_the_function_returns(kube, run_controllers):
    @controller(Untyped)
    async def double(obj, ctx):
        return {"double": 2 * obj.spec["n"], "old": None}

    kube.install_crds(double)
    kube.create(Untyped(metadata=Meta(name="u"), spec={"n": 2}))
    kube.patch(Untyped, "u", {"status": {"theirs": 1, "old": 1}}, status=True)
    run_controllers(double)
    eventually(lambda: kube.get(Untyped, "u")["status"] == {"theirs": 1, "double": 4})


def test_each_step_has_a_condition_that_says_what_ended_it(shop, run_controllers):
    @controller(Widget)
    async def stepping(widget, ctx):
        with ctx.step("First"):
            pass
        with ctx.step("Second"):
            if widget.spec.size == 1:
                raise Wait("TooSmall", "size is 1")

    run_controllers(stepping)
    shop.create()
    waiting = shop.says("TooSmall")
    second = condition(waiting, "Second")
    assert condition(waiting, "First")["status"] == "True"
    assert (second["status"], second["reason"], second["message"]) == ("False", "TooSmall", "size is 1")
    shop.change(size=2)
    assert condition(shop.says("Ready"), "Second")["status"] == "True"


@resource("missing.tenure.dev/v1", foreign=True)
class Missing(Resource):
    pass


def test_optional_kind_without_a_crd_has_no_objects(shop):
    async def gate(widget, ctx):
        await ctx.none_left(Missing)

    @controller(Widget, reads=[Missing], optional=[Missing], gate=gate)
    async def looking(widget, ctx):
        assert (await ctx.get(Missing, "a"), await ctx.list(Missing)) == (None, [])

    with Running([looking], shop.kube.kubeconfig_for([looking]), Settings(namespace=shop.kube.namespace)):
        shop.create()
        shop.says("Ready")
        shop.delete()
