import asyncio
import json
import random

import pytest

from tenure import ConfigMap, Meta, Resource, resource
from tenure.kube.client.api import METADATA_LIST, Client
from tenure.kube.errors import ApiError, outcome_unknown
from tenure.testing import eventually_async
from tests.support.gadgets import NarrowGadget, gadget


def draft(kube, name="a", **meta):
    return ConfigMap(metadata=Meta(name=name, namespace=kube.namespace, **meta))


async def test_all_pages_come_from_one_snapshot(proxied, kube):
    for name in "abcd":
        kube.create(draft(kube, name))
    pages = proxied.pages(ConfigMap.__kind__.path(kube.namespace), page_size=2)
    first = await anext(pages)
    kube.create(draft(kube, "e"))
    rest = [page async for page in pages]
    assert sum(len(page.items) for page in (first, *rest)) == 4
    assert {page.metadata.resource_version for page in rest} == {first.metadata.resource_version}


async def test_an_empty_page_does_not_end_a_list_and_an_expired_one_starts_it_over(proxied, proxy, kube):
    for name in "abc":
        kube.create(draft(kube, name))
    token = kube.request("GET", ConfigMap.__kind__.path(kube.namespace) + "?limit=1")["metadata"]["continue"]
    proxy.answer("GET", "/configmaps$", 200, body={"metadata": {"continue": token}, "items": []})
    proxy.answer("GET", "continue=", 410)
    listing = await proxied.list(ConfigMap, kube.namespace, page_size=2)
    assert [obj.name for obj in listing.items] == ["a", "b", "c"]


async def test_only_the_servers_word_on_an_object_means_that_it_is_absent(proxied, proxy, kube):
    assert await proxied.get(ConfigMap, "a", kube.namespace) is None
    with pytest.raises(ApiError, match="404"):
        await proxied.get(resource("absent.tenure.dev/v1")(type("Odd", (Resource,), {})), "a", kube.namespace)
    proxy.answer("GET", "/configmaps", 404, body=b"<html>\n  no such page\n</html>")
    with pytest.raises(ApiError, match=r"404: <html> no such page </html>$"):
        await proxied.get(ConfigMap, "a", kube.namespace)


@pytest.mark.parametrize("name", ["", "..", "a/status", "a%2F", "a?watch=true", "a#"])
async def test_a_name_never_changes_the_meaning_of_a_path(client, kube, name):
    kube.create(draft(kube))
    assert await client.get(ConfigMap, name, kube.namespace) is None


async def test_a_write_that_cannot_be_guarded_is_not_sent(proxied, proxy, kube):
    for write in (proxied.delete(draft(kube, "")), proxied.patch(draft(kube), {"data": {}})):
        with pytest.raises(ValueError, match="cannot be guarded"):
            await write
    assert not proxy.requests


async def test_a_patch_keeps_the_fields_that_the_model_lacks(gadgets, client, kube):
    before = kube.create(gadget(serial="abc", extra={"deep": [1]}))
    await client.patch(await client.get(NarrowGadget, "a", kube.namespace), {"spec": {"size": 2}})
    assert kube.get(NarrowGadget, "a")["spec"] == before["spec"] | {"size": 2}


async def test_a_stale_patch_neither_erases_nor_brings_back_another_partys_finalizer(client, kube):
    stale = await client.create(draft(kube, finalizers=("old.io/hold",)))
    kube.patch(ConfigMap, "a", {"metadata": {"finalizers": ["new.io/hold"]}})
    with pytest.raises(ApiError, match="409"):
        await client.patch(stale, {"metadata": {"finalizers": ["old.io/hold", "our.io/hold"]}})
    assert kube.get(ConfigMap, "a")["metadata"]["finalizers"] == ["new.io/hold"]


async def test_deleting_a_custom_object_says_whether_it_is_still_there(gadgets, client, kube):
    kube.create(gadget("free"), gadget("held", {"finalizers": ["their.io/hold"]}))
    free, held = (await client.list(NarrowGadget, kube.namespace)).items
    assert [await client.delete(free) for _ in range(2)] == [None, None]
    assert (await client.delete(held)).deleting


async def test_throttling_is_waited_out_but_a_write_of_unknown_outcome_is_not_repeated(proxied, proxy, kube):
    proxy.answer("POST", "/configmaps", 429, headers={"Retry-After": "0"}, times=2)
    proxy.answer("POST", "/configmaps", 504, headers={"Retry-After": "0"})
    with pytest.raises(ApiError) as raised:
        await proxied.create(draft(kube))
    assert outcome_unknown(raised.value)
    assert [request.status for request in proxy.writes()] == [429, 429, 504]


async def test_requests_in_flight_are_bounded(proxied, proxy, kube):
    held, narrow = proxy.hold("GET", "/configmaps", times=None), Client(proxied.transport, concurrency=2)
    reads = asyncio.gather(*(narrow.get(ConfigMap, "a", kube.namespace) for _ in range(5)))
    await eventually_async(lambda: len(held.hits) >= 2)
    await proxied.send("GET", "/version")
    assert len(held.hits) == 2
    held.release()
    assert await reads == [None] * 5


async def test_a_read_waits_out_a_server_that_is_restarting(proxied, proxy, kube):
    kube.create(draft(kube))
    restarting = proxy.answer("GET", "/configmaps", 503, headers={"Retry-After": "0"}, times=2)
    assert (await proxied.get(ConfigMap, "a", kube.namespace)).name == "a"
    assert restarting.struck == 2


async def test_a_request_for_metadata_accepts_whole_objects_from_a_server_without_that_form(client, kube):
    kube.create(draft(kube))
    unknown_form = METADATA_LIST.replace("v=v1", "v=v9")
    reply = await client.send("GET", ConfigMap.__kind__.path(kube.namespace), accept=unknown_form)
    assert b"ConfigMapList" in reply


@pytest.mark.parametrize(
    "text", ["x" * 200_000, random.Random(1).randbytes(100_000).hex()], ids=["x", "random"]
)
async def test_pages_with_a_bound_stay_within_it_and_leave_nothing_out(client, namespace, text):
    names = [f"{letter}-{n}" for letter in "abc" for n in range(4)]
    for name in names:
        data = {"text": text if name.startswith("b") else ""}
        await client.create(ConfigMap(metadata=Meta(name=name, namespace=namespace), data=data))
    pages = [
        page.items async for page in client.pages(ConfigMap.__kind__.path(namespace), most_bytes=450_000)
    ]
    assert [json.loads(bytes(item))["metadata"]["name"] for page in pages for item in page] == names
    assert max(sum(map(len, page)) for page in pages) < 450_000
