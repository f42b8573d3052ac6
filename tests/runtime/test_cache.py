"""Reading your own writes. In all of these the watch is held back."""

import asyncio
import time

import pytest

from tenure import ConfigMap, Meta, Secret
from tenure.kube.errors import ApiError
from tenure.runtime.cache import Stale
from tenure.testing import eventually_async
from tests.support.gadgets import NarrowGadget, gadget


@pytest.fixture
def held(proxy):
    return proxy.hold_events()


@pytest.fixture
async def store(cache, held):
    return await cache.informer(ConfigMap.__kind__).ready()


@pytest.fixture
def draft(namespace):
    return lambda name="a", **meta: ConfigMap(metadata=Meta(name=name, namespace=namespace, **meta))


async def test_writes_show_at_once_and_the_late_watch_changes_nothing(cache, store, held, draft, kube):
    heard = []
    store.listeners.append(lambda old, new: heard.append((old or new).name))
    for _ in range(2):
        made = await cache.create(draft())
        assert list(store.objects.values()) == [made]
        changed = await cache.patch(made, {"data": {"k": "v"}})
        assert list(store.objects.values()) == [changed]
        assert await cache.delete(changed) is None
        assert not store.objects
    kube.create(draft("last"))
    held.release()
    await eventually_async(lambda: "last" in heard)
    assert heard == ["a"] * 6 + ["last"]


async def test_a_lost_race_is_stale_and_teaches_the_cache(cache, store, draft, kube):
    made = await cache.create(draft())
    kube.patch(ConfigMap, "a", {"metadata": {"finalizers": ["their.io/hold"]}})
    with pytest.raises(Stale):
        await cache.patch(made, {"metadata": {"finalizers": ["our.io/hold"]}})
    assert store.objects[kube.namespace, "a"].metadata.finalizers == ("their.io/hold",)


async def test_a_taken_name_is_stale_and_teaches_the_cache(cache, store, draft, kube):
    uid = kube.create(draft())["metadata"]["uid"]
    with pytest.raises(Stale):
        await cache.create(draft())
    assert store.objects[kube.namespace, "a"].metadata.uid == uid


async def test_an_invalid_change_is_not_taken_for_a_lost_race(cache, store, draft):
    with pytest.raises(ApiError, match="422"):
        await cache.patch(await cache.create(draft()), {"metadata": {"labels": {"no spaces": ""}}})


async def test_a_missing_status_subresource_is_not_taken_for_a_missing_object(cache, store, draft):
    made = await cache.create(draft())
    with pytest.raises(ApiError, match="404"):
        await cache.patch(made, {"status": {}}, status=True)
    assert list(store.objects.values()) == [made]


async def test_a_write_to_an_object_that_has_a_successor_touches_nothing(cache, store, draft, kube):
    made = await cache.create(draft())
    kube.delete(ConfigMap, "a")
    successor = kube.create(draft())
    assert await cache.patch(made, {"data": {"k": "v"}}) is None
    assert await cache.delete(made) is None
    assert kube.get(ConfigMap, "a") == successor
    assert store.objects[kube.namespace, "a"].metadata.uid == successor["metadata"]["uid"]


async def test_an_accepted_delete_is_not_absence_but_removing_the_last_finalizer_is(cache, store, draft):
    held_back = await cache.delete(await cache.create(draft(finalizers=("our.io/hold",))))
    assert [obj.deleting for obj in store.objects.values()] == [True]
    assert await cache.patch(held_back, {"metadata": {"finalizers": None}}) is None
    assert not store.objects


async def test_one_live_list_serves_all_who_wait_for_it(cache, store, draft, kube, proxy):
    kube.create(draft())
    since, informer = time.monotonic(), cache.informer(ConfigMap.__kind__)
    await asyncio.gather(*(informer.catch_up(since) for _ in range(5)))
    assert list(store.objects) == [(kube.namespace, "a")]
    assert len(proxy.seen("GET", "/configmaps$")) == 2


async def test_a_secret_is_fetched_once_for_each_version(cache, held, kube, proxy):
    kube.create(Secret(metadata=Meta(name="a"), data={"k": b"hunter2"}))
    store = await cache.informer(Secret.__kind__).ready()
    for _ in range(2):
        whole = await cache.whole(store.objects[kube.namespace, "a"])
        assert whole.data == {"k": b"hunter2"}
    assert "hunter2" not in repr(whole)
    assert store.objects[kube.namespace, "a"].data is None
    assert len(proxy.seen("GET", "/secrets/a")) == 1


async def test_unknown_spec_fields_are_noted_from_a_live_read_and_outlast_older_events(
    gadgets, cache, held, kube
):
    informer = cache.informer(NarrowGadget.__kind__)
    informer.unknown_fields = {}
    store = await informer.ready()
    uid = kube.create(gadget("a"))["metadata"]["uid"]
    kube.patch(NarrowGadget, "a", {"spec": {"serial": "abc"}})
    await cache.read(informer.kind, kube.namespace, "a")
    noted = informer.unknown_fields[uid]
    assert "spec.serial" in noted

    kube.create(gadget("last"))
    held.release()
    await eventually_async(lambda: len(store.objects) == 2)
    assert informer.unknown_fields[uid] == noted
    kube.delete(NarrowGadget, "a")
    await eventually_async(lambda: uid not in informer.unknown_fields)
