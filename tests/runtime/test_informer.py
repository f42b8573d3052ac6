import asyncio
import json
import secrets

import msgspec
import pytest

from tenure import ConfigMap, Resource, Secret, resource
from tenure.kube.client.api import Client
from tenure.kube.model.decoding import Undecodable
from tenure.kube.schema.crd import crd_for
from tenure.runtime.cache import Cache
from tenure.runtime.informer import KindMissing, Unreadable
from tenure.testing import eventually_async
from tests.support.gadgets import NarrowGadget, gadget
from tests.support.proxy import status_body

MAPS = "/configmaps$"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def put(kube, name):
    return kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})


def names(informer):
    return sorted(name for _, name in informer.store.objects)


async def holds(informer, *wanted):
    def check():
        assert names(informer) == list(wanted)
        return True

    await eventually_async(check)


def lists(proxy):
    """Without the requests for one item, which ask only how far the server has got."""
    return [request for request in proxy.seen("GET", MAPS) if request.query["limit"] != "1"]


def warnings(logs):
    return [entry["event"] for entry in logs if entry["log_level"] == "warning"]


@pytest.fixture
async def maps(cache, kube, proxy):
    """An informer that holds `first`, which it got from its watch."""
    informer = cache.informer(ConfigMap.__kind__)
    await informer.ready()
    put(kube, "first")
    await holds(informer, "first")
    return informer


async def test_it_lists_the_newest_state_and_watches_from_the_version_of_the_list(cache, kube, proxy):
    item = put(kube, "a")
    later = kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})
    await cache.informer(ConfigMap.__kind__).ready()
    (watch,) = await eventually_async(lambda: proxy.open_watches(MAPS))
    assert [request.query for request in proxy.seen("GET", MAPS)] == [{"limit": "500"}]
    versions = [int(obj["metadata"]["resourceVersion"]) for obj in (item, later)]
    assert int(watch.query["resourceVersion"]) >= versions[1] > versions[0]
    assert watch.query["allowWatchBookmarks"] == "true"
    assert 300 <= int(watch.query["timeoutSeconds"]) <= 600


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(lambda proxy: proxy.end_watches(), id="clean end"),
        pytest.param(lambda proxy: proxy.end_watches(last=b'{"type":"DELETED","obj'), id="partial line"),
        pytest.param(lambda proxy: proxy.cut_watches(), id="cut"),
        pytest.param(lambda proxy: proxy.fail_watches("", 500), id="500 in the stream"),
        pytest.param(lambda proxy: (proxy.answer("WATCH", MAPS, 429), proxy.end_watches()), id="429"),
    ],
)
async def test_a_broken_watch_resumes_without_a_list(maps, kube, proxy, fault):
    last = maps.store.objects[kube.namespace, "first"].metadata.resource_version
    fault(proxy)
    await eventually_async(lambda: len(proxy.seen("WATCH")) > 1)
    put(kube, "second")
    await holds(maps, "first", "second")
    assert len(lists(proxy)) == 1
    assert int(proxy.seen("WATCH")[1].query["resourceVersion"]) >= int(last)


async def test_a_silent_watch_is_replaced(proxied, spawn, kube, proxy):
    informer = Cache(proxied, spawn, namespace=kube.namespace, time_scale=0.01).informer(ConfigMap.__kind__)
    await eventually_async(proxy.open_watches)
    proxy.silence_watches()
    put(kube, "a")
    await holds(informer, "a")
    assert len(lists(proxy)) == 1


TOO_LARGE = status_body(504, causes=[{"reason": "ResourceVersionTooLarge"}])


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(lambda proxy: proxy.answer("WATCH", MAPS, 410), id="410"),
        pytest.param(lambda proxy: proxy.answer("WATCH", MAPS, 504, body=TOO_LARGE), id="version too large"),
        pytest.param(lambda proxy: proxy.answer("WATCH", MAPS, 200, body=b"<html>\n"), id="not an event"),
    ],
)
async def test_a_lost_position_gives_a_list_that_announces_all_that_was_missed(maps, kube, proxy, fault):
    old = put(kube, "reused")["metadata"]["uid"]
    await holds(maps, "first", "reused")
    heard = []
    maps.store.listeners.append(lambda *pair: heard.append(tuple(o and o.metadata.uid for o in pair)))
    first = maps.store.objects[kube.namespace, "first"].metadata.uid
    proxy.silence_watches()
    kube.delete(ConfigMap, "first")
    kube.delete(ConfigMap, "reused")
    new = put(kube, "reused")["metadata"]["uid"]
    fault(proxy)
    proxy.cut_watches()
    await holds(maps, "reused")
    assert heard == [(first, None), (old, None), (None, new)]


async def test_it_survives_a_restart_of_the_server_that_loses_its_position(
    maps, kube, proxy, control_plane, logs
):
    proxy.go_down()
    await eventually_async(lambda: warnings(logs))
    kube.delete(ConfigMap, "first")
    put(kube, "second")
    control_plane.compact()
    control_plane.restart_apiserver()
    assert maps.synced
    proxy.come_back()
    await holds(maps, "second")
    put(kube, "third")
    await holds(maps, "second", "third")
    assert len(lists(proxy)) >= 2
    assert sum("connection refused" in text for text in warnings(logs)) == 1
    assert logs[-1]["event"] == "watching configmaps"


async def test_a_bookmark_moves_the_position_and_wakes_nobody(maps, kube, proxy):
    heard = []
    maps.store.listeners.append(lambda *pair: heard.append(pair))
    secret = kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})
    version = secret["metadata"]["resourceVersion"]
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}}
    proxy.end_watches(last=json.dumps(bookmark).encode() + b"\n")
    again = await eventually_async(lambda: proxy.seen("WATCH")[1:])
    assert (again[0].query["resourceVersion"], heard) == (version, [])


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that informers ask for, none of which is waited out."""
    asked = []

    class Impatient:
        def __getattr__(self, name):
            return getattr(asyncio, name)

        async def sleep(self, seconds):
            asked.append(seconds)
            await asyncio.sleep(0.001)

    monkeypatch.setattr("tenure.runtime.informer.asyncio", Impatient())
    return asked


@pytest.mark.parametrize(("status", "body"), [(200, b"\n"), (410, None), (429, None)])
async def test_watches_that_end_at_once_are_backed_off(
    proxied, spawn, namespace, proxy, pauses, monkeypatch, status, body
):
    monkeypatch.setattr("tenure.runtime.informer._HEALTHY_AFTER", 60)
    proxy.answer("WATCH", MAPS, status, body=body, times=8)
    Cache(proxied, spawn, namespace=namespace).informer(ConfigMap.__kind__)
    await eventually_async(proxy.open_watches)
    floors = [0.25, 0.5, 1, 2, 4, 8, 15, 15]
    assert all(floor <= pause <= floor * 1.5 for floor, pause in zip(floors, pauses, strict=True))


@pytest.mark.parametrize(("times", "reports"), [(3, 0), (8, 1)])
async def test_throttling_is_reported_only_if_it_lasts(cache, proxy, pauses, logs, times, reports):
    proxy.answer("WATCH", MAPS, 429, times=times)
    cache.informer(ConfigMap.__kind__)
    await eventually_async(proxy.open_watches)
    assert len(warnings(logs)) == reports


async def test_cuts_of_healthy_watches_do_not_pile_up_backoff(maps, kube, proxy, pauses):
    for count in range(2, 6):
        proxy.cut_watches()
        await eventually_async(lambda count=count: len(proxy.seen("WATCH")) == count)
        put(kube, f"m{count}")
        await eventually_async(lambda count=count: len(names(maps)) == count)
    assert max(pauses) <= 0.25 * 1.5 * 0.2


async def test_a_snapshot_that_expires_between_pages_is_started_over(cache, kube, proxy, monkeypatch):
    monkeypatch.setitem(Client.pages.__kwdefaults__, "page_size", 2)
    for name in "abc":
        put(kube, name)
    proxy.answer("GET", "continue=", 410)
    store = await cache.informer(ConfigMap.__kind__).ready()
    assert len(store.objects) == 3
    assert ["continue" in request.query for request in proxy.seen("GET", MAPS)] == [False, True] * 2


@pytest.mark.parametrize("verb", ["GET", "WATCH"])
async def test_a_forbidden_kind_is_never_read_as_empty_and_is_reported_once(cache, kube, proxy, logs, verb):
    put(kube, "a")
    refusal = proxy.answer(verb, MAPS, 403, times=None)
    informer = cache.informer(ConfigMap.__kind__)
    await eventually_async(lambda: len(refusal.hits) >= 3)
    with pytest.raises(Unreadable) as raised:
        await informer.ready()
    assert raised.value.__cause__.code == 403
    assert warnings(logs) == ["cannot watch configmaps, retrying: the API server answered 403: injected 403"]
    refusal.release()
    await eventually_async(lambda: informer.synced)
    assert names(informer) == ["a"]


async def test_a_404_from_something_in_between_is_not_taken_for_a_missing_kind(gadgets, cache, proxy):
    proxy.answer("GET", "/(configmaps|gadgets)$", 404, body=b"no route", times=None)
    for kind in (ConfigMap.__kind__, gadgets):
        with pytest.raises(Unreadable):
            await cache.informer(kind).ready()


async def test_a_kind_comes_and_goes_with_its_crd(cache, kube, proxy):
    group = f"g{secrets.token_hex(4)}.tenure.dev"
    served, other = (resource(f"{group}/{v}")(type("Late", (Resource,), {})) for v in ("v1", "v2"))
    informer = cache.informer(served.__kind__)
    with pytest.raises(KindMissing, match=f"the CRD lates.{group} is not installed"):
        await informer.ready()

    kube.install_crds(crd_for(served.__kind__))
    kube.create({"apiVersion": f"{group}/v1", "kind": "Late", "metadata": {"name": "a"}})
    await holds(informer, "a")
    with pytest.raises(Unreadable) as raised:
        await cache.informer(other.__kind__).ready()
    assert "is served as v1, not v2" in str(raised.value.__cause__)

    proxy.go_down()
    kube.request("DELETE", f"{CRDS}/lates.{group}")
    await eventually_async(lambda: not kube.get("CustomResourceDefinition", f"lates.{group}"))
    proxy.come_back()
    await eventually_async(lambda: isinstance(informer.failure, KindMissing))
    assert names(informer) == []


async def test_objects_that_fit_no_model_harm_no_other(gadgets, cache, kube, client):
    async def create_odd(prefix):
        kube.create(gadget(f"{prefix}-misfit", target="text"))
        deep = json.dumps(gadget(f"{prefix}-deep", extra="@")).replace('"@"', "[" * 5000 + "]" * 5000)
        await client.send("POST", gadgets.path(kube.namespace), msgspec.Raw(deep.encode()))

    await create_odd("listed")
    narrow, full = cache.informer(NarrowGadget.__kind__), cache.informer(gadgets)
    full.unknown_fields = {}
    await asyncio.gather(narrow.ready(), full.ready())
    await create_odd("watched")
    kube.create(gadget("good"))
    await eventually_async(lambda: len(names(narrow)) == len(names(full)) == 5)

    def faults(informer):
        return {o.name: o.error for o in informer.store.objects.values() if isinstance(o, Undecodable)}

    misfit = "Expected `int | null`, got `str` - at `spec.target`"
    assert faults(narrow) == {"listed-misfit": misfit, "watched-misfit": misfit}
    for name in ("listed-deep", "watched-deep"):
        assert await cache.delete(full.store.objects[kube.namespace, name]) is None
        assert await client.get(NarrowGadget, name, kube.namespace) is None


async def test_the_cache_holds_neither_the_contents_of_secrets_nor_managed_fields(cache, kube):
    def create(name):
        notes = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
        metadata = {"name": name, "annotations": notes}
        kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"k": "v"}})

    create("listed")
    informer = cache.informer(Secret.__kind__)
    await informer.ready()
    create("watched")
    await holds(informer, "listed", "watched")
    for obj in informer.store.objects.values():
        stored = msgspec.to_builtins(obj)
        assert list(stored) == ["metadata"]
        assert set(stored["metadata"]) == {"name", "namespace", "uid", "resourceVersion", "creationTimestamp"}
