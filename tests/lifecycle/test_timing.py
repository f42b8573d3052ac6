"""Timed reconciles, background tasks, steps that run once, and plain requests."""

import asyncio
import queue
from datetime import UTC, datetime, timedelta

import pytest

from tenure import ApiError, ConfigMap, Meta, Owned, Permission, Wait, controller
from tenure.testing import eventually
from tests.support.objects import wait_until_gone
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of


def test_ready_object_runs_again_at_the_time_that_it_asks_for(shop, run_controllers):
    expiry = []

    @controller(Widget)
    async def rotating(widget, ctx):
        expiry.append(datetime.now(UTC) + timedelta(seconds=0.5))
        if datetime.now(UTC) >= expiry[0]:
            return WidgetStatus(id="rotated")
        ctx.wake_at(expiry[0])
        return WidgetStatus(id="first")

    run_controllers(rotating)
    shop.create()
    eventually(lambda: shop.says("Ready")["status"]["id"] == "rotated")


def test_controllers_task_wakes_objects_from_a_thread_and_restarts_after_an_error(shop, run_controllers):
    messages, value = queue.Queue(), ["old"]

    async def listen(wake):
        def receive():
            if (name := messages.get()) == "error":
                raise OSError("the line dropped")
            wake(name, namespace=shop.kube.namespace)

        while True:
            await asyncio.to_thread(receive) if not messages.empty() else await asyncio.sleep(0.01)

    @controller(Widget, tasks=[listen])
    async def showing(widget, ctx):
        return WidgetStatus(id=value[0])

    run_controllers(showing, time_scale=0.01)
    assert shop.ready() == "old"
    for name, value[0] in ("w", "new"), ("", "newer"):
        messages.put("error")
        messages.put(name)
        eventually(lambda: shop.get()["status"]["id"] == value[0])


def test_objects_task_follows_its_arguments_and_ends_before_the_teardown(shop, run_controllers):
    history = []

    async def follow(wake, size):
        if size == 3 and "failed" not in history:
            history.append("failed")
            raise OSError("the line dropped")
        history.append(f"start {size}")
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            history.append(f"stop {size} with {len(shop.store.things)}")

    @controller(Widget, drivers=[TaggedThings])
    async def following(widget, ctx):
        await ctx.external("main", TaggedThings, site_of(widget), 1)
        if widget.spec.size != 4:
            ctx.task("follow", follow, widget.spec.size)

    run_controllers(following, time_scale=0.01)
    shop.create()
    for size, last in (1, "start 1"), (3, "start 3"), (4, "stop 3 with 1"), (5, "start 5"):
        shop.change(size=size)
        eventually(lambda last=last: history[-1:] == [last])
    shop.warns("TaskFailed: task follow failed")
    shop.delete()
    assert history == [
        "start 1",
        "stop 1 with 1",
        "failed",
        "start 3",
        "stop 3 with 1",
        "start 5",
        "stop 5 with 1",
    ]


def test_step_runs_once_for_a_value_although_its_job_goes(shop, run_controllers):
    finished = []

    @controller(Widget, owns=[Owned(ConfigMap, finalizer="example.com/result")])
    async def migrating(widget, ctx):
        async def migrate():
            job = await ctx.owns(ConfigMap(metadata=Meta(name=f"job-{widget.spec.size}")))
            if not job.data:
                raise Wait("Migrating", job.name)
            finished.append(job.name)

        await ctx.once("migrate", widget.spec.size, migrate)
        return WidgetStatus(id=widget.spec.region)

    with run_controllers(migrating):
        export = shop.create()
        shop.says("Migrating")
    shop.kube.patch(ConfigMap, "job-1", {"data": {"done": "yes"}})
    shop.kube.delete(ConfigMap, "job-1")
    with run_controllers(migrating):
        shop.says("Ready")
        wait_until_gone(shop.kube, ConfigMap, "job-1")
    run_controllers(migrating)
    shop.replace({**export, "spec": {"region": "south"}})
    eventually(lambda: shop.says("Ready")["status"]["id"] == "south")
    shop.create("copy", metadata={"annotations": shop.get()["metadata"]["annotations"]})
    shop.says("Migrating", "job-1", name="copy")
    shop.change(size=2)
    shop.says("Migrating", "job-2")
    assert finished == ["job-1"]
    shop.delete()


def test_step_cannot_ask_for_a_slot_that_would_then_be_dropped(shop, run_controllers):
    @controller(Widget, drivers=[TaggedThings])
    async def careless(widget, ctx):
        await ctx.once("make", 1, lambda: ctx.external("main", TaggedThings, site_of(widget), 1))

    run_controllers(careless)
    shop.create()
    shop.says("Failed", "ask for it outside ctx.once")
    assert shop.store.created == []


def test_plain_request_has_the_declared_rights_and_keeps_names_as_text(shop, run_controllers):
    @controller(Widget, permissions=[Permission("configmaps", ["get", "patch"])])
    async def plain(widget, ctx):
        path = f"/api/v1/namespaces/{widget.namespace}/configmaps"
        assert await ctx.request("GET", f"{path}/board?limit=1") is None
        with pytest.raises(ValueError, match="not a path"):
            await ctx.request("GET", f"{path}/../secrets/login")
        with pytest.raises(ApiError, match="cannot delete"):
            await ctx.request("DELETE", f"{path}/board")
        board = await ctx.request("PATCH", f"{path}/board", {"data": {"b": "2"}})
        return WidgetStatus(id="".join(board["data"]))

    shop.kube.create(ConfigMap(metadata=Meta(name="board"), data={"a": "1"}))
    run_controllers(plain)
    assert shop.ready() == "ab"
