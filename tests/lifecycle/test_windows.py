"""The settle window: when absence may be trusted, and when a create may be sent again."""

import asyncio
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from tenure import Present
from tenure.testing import eventually
from tests.support.objects import condition
from tests.support.widgets import NamedThings, TaggedThings, Widget, widgets


@pytest.fixture
def start(shop, run_controllers):
    return lambda time_scale=0.01: run_controllers(widgets, time_scale=time_scale)


def test_slot_that_is_switched_off_and_on_gets_a_whole_window_again(shop, start, monkeypatch):
    async def one_id_for_the_name(self, at, want):
        id = await TaggedThings.create(self, at, want)
        shop.store.things["named"] = {**shop.store.things.pop(id), "id": "named"}
        return "named"

    monkeypatch.setattr(NamedThings, "create", one_id_for_the_name)
    start(time_scale=1)
    shop.ready(identity="named")
    shop.change(steps=[])
    eventually(lambda: not shop.store.things and not shop.get()["metadata"].get("finalizers"))
    shop.store.unseen.add("named")
    shop.change(steps=["main"])
    shop.says("NotVisibleYet")
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.says("NotVisibleYet")["status"]["observedGeneration"] == 4)
    shop.store.unseen.clear()
    shop.wait_until_clean()


def test_time_that_a_create_spends_before_it_sends_does_not_come_out_of_the_window(shop, start, monkeypatch):
    failed = []

    async def slow_login(self, at, want):
        if failed:
            failed.append(time.monotonic())
            return await create(self, at, want)
        recorded = datetime.fromisoformat(shop.states()[0]["attempt"]["at"])
        await asyncio.sleep(2.5)
        assert recorded > datetime.now(UTC), "a crash now would start the window too early"
        failed.append(time.monotonic())
        raise ConnectionResetError

    create = TaggedThings.create
    monkeypatch.setattr(TaggedThings, "create", slow_login)
    start()
    shop.ready()
    assert len(failed) == 2 and failed[1] - failed[0] >= 2


def test_create_is_not_sent_again_while_a_thread_may_still_send_it(shop, start, monkeypatch):
    go_on, calls = threading.Event(), []

    async def in_a_thread(self, at, want):
        calls.append(at.marker)
        return await at.blocking(lambda: go_on.wait() and shop.store.add(marker=at.marker))

    monkeypatch.setattr(TaggedThings, "timeout", 0.5)
    monkeypatch.setattr(TaggedThings, "create", in_a_thread)
    start(time_scale=0.001)
    shop.create()
    shop.says("OutcomeUnknown")
    long_after = datetime.now(UTC) + timedelta(seconds=2)
    eventually(lambda: datetime.now(UTC) > long_after)
    go_on.set()
    shop.wait_until_consistent(1)
    assert len(calls) == 1


@pytest.mark.parametrize(("reply", "made"), [("an ID", 1), ("the resource", 2)])
def test_resource_that_the_provider_never_shows_is_not_created_again_and_again(
    shop, start, monkeypatch, reply, made
):
    async def hidden(self, at, want):
        id = await create(self, at, want)
        shop.store.unseen.add(id)
        return id if reply == "an ID" else Present(id, shop.store.things[id], marker=at.marker)

    create = TaggedThings.create
    monkeypatch.setattr(TaggedThings, "create", hidden)
    with start():
        shop.create()
        eventually(lambda: shop.states()[0]["is"] == "unseen" if condition(shop.get()) else None)
    start()
    shop.says("NeverSeen", "may read what they create")
    shop.delete()
    assert len(shop.store.created) == made
    assert list(shop.tombstones().values()) == [("unproven", shop.store.created[-1])]


def test_restart_during_a_slow_delete_does_not_bring_back_the_window_of_the_create(shop, start):
    with start(time_scale=1):
        shop.ready()
        shop.store.slow = True
        shop.kube.delete(Widget, "w")
        shop.says("Busy", "is deleting")
    shop.store.settle()
    start(time_scale=1)
    shop.wait_until_clean()


@pytest.mark.parametrize("origin", ["created", "adopted"])
def test_stale_read_without_the_marker_does_not_abandon_our_resource(shop, start, origin):
    # A living object's reconcile would put the marker back.
    with start(time_scale=1):
        id = shop.ready(adopt=shop.store.add()) if origin == "adopted" else shop.ready()
    thing = shop.store.things[id]
    marker, thing["marker"] = thing["marker"], None
    shop.kube.delete(Widget, "w")
    start(time_scale=1)
    shop.says("NotVisibleYet", "does not show our marker yet")
    thing["marker"] = marker
    shop.wait_until_clean()


def test_new_resource_is_looked_at_again_when_its_window_ends(shop, start, monkeypatch):
    monkeypatch.setattr(TaggedThings, "recheck_every", 10**6)
    looks = []

    async def update(self, at, want, found):
        looks.append(datetime.now(UTC))
        return False

    monkeypatch.setattr(TaggedThings, "update", update)
    monkeypatch.delattr(TaggedThings, "differences")
    start()
    shop.ready()
    window_ends = datetime.fromisoformat(shop.states()[0]["attempt"]["at"]) + timedelta(seconds=2)
    eventually(lambda: looks[-1] >= window_ends)
