import asyncio
import contextlib
import gc
import json
import types

import pytest

from tenure.kube.client.connect import connect
from tenure.kube.errors import ApiError, Unreachable, outcome_unknown
from tenure.kube.http import pool
from tenure.kube.http.connection import Connection
from tenure.kube.model.builtin import ConfigMap
from tenure.kube.model.resource import kind_of
from tenure.testing import eventually_async


@pytest.fixture
def maps(namespace):
    return kind_of(ConfigMap).path(namespace)


@pytest.fixture
def start(kube, maps):
    """The resourceVersion at the start of the test."""
    return kube.request("GET", maps)["metadata"]["resourceVersion"]


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


async def names(lines):
    return [json.loads(line)["object"]["metadata"]["name"] async for line in lines]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_a_write_whose_reply_is_lost_is_sent_once_and_may_have_landed(
    proxied, proxy, kube, maps, method
):
    kube.apply(config_map("old"))
    await proxied.send("GET", maps)
    proxy.drop_reply(method, maps)
    path, body = (maps, config_map("new")) if method == "POST" else (f"{maps}/old", config_map("old", a="1"))
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"

    with pytest.raises(Unreachable, match="the connection broke") as caught:
        await proxied.send(method, path, None if method == "DELETE" else body, content_type=content_type)

    assert outcome_unknown(caught.value)
    assert [(write.method, write.status < 300) for write in proxy.writes()] == [(method, True)]


async def test_a_refused_connection_certainly_sent_nothing(proxied, proxy, maps):
    proxy.go_down()
    with pytest.raises(Unreachable, match=f"at {proxy.url}: connection refused") as caught:
        await proxied.send("DELETE", f"{maps}/a")
    assert not outcome_unknown(caught.value)

    proxy.come_back()
    assert json.loads(await proxied.send("GET", maps))["items"] == []


async def test_a_write_that_timed_out_can_land_later(proxied, proxy, kube, maps):
    held = proxy.hold("POST", maps)
    with pytest.raises(Unreachable, match="no answer for 2 s") as caught:
        await proxied.send("POST", maps, config_map("late"), timeout=2)
    assert caught.value.sent
    assert kube.get(ConfigMap, "late") is None

    held.release()
    await eventually_async(lambda: kube.get(ConfigMap, "late"))


async def test_a_redirect_is_not_followed(proxied, proxy, maps):
    proxy.answer("GET", "/version", 307, headers={"Location": proxy.url + maps})
    with pytest.raises(ApiError, match="307"):
        await proxied.send("GET", "/version")
    assert len(proxy.requests) == 1


async def test_an_escaped_path_arrives_as_it_was_given(proxied, proxy, namespace):
    assert await proxied.get(ConfigMap, "a b?watch=1#c", namespace) is None
    assert (proxy.requests[0].path.rpartition("/")[2], proxy.requests[0].query) == ("a b?watch=1#c", {})


async def test_open_watches_leave_connections_for_requests(client, maps, start):
    async with contextlib.AsyncExitStack() as watches:
        for _ in range(110):
            await watches.enter_async_context(client.watch(maps, start, seconds=300, idle=300))
        assert json.loads(await client.send("GET", maps))["items"] == []


async def test_a_line_of_a_megabyte_arrives_whole(client, kube, maps, start):
    kube.create(config_map("big", text="x" * 1_000_000))
    async with client.watch(maps, start, seconds=60, idle=60) as lines:
        assert json.loads(await anext(lines))["object"]["data"]["text"] == "x" * 1_000_000


async def test_split_lines_are_joined_and_a_last_partial_one_is_dropped(proxied, proxy, kube, maps, start):
    kube.apply(config_map("a", text="żółć"), config_map("b"))
    proxy.chunk_size = 7
    async with proxied.watch(maps, start, seconds=60, idle=60) as lines:
        first = [json.loads(await anext(lines))["object"] for _ in range(2)]
        proxy.end_watches(maps, last=b'{"type":"ADDED","obj')
        assert await names(lines) == []
    assert {obj["metadata"]["name"]: obj.get("data") for obj in first} == {"a": {"text": "żółć"}, "b": None}


async def test_a_silent_watch_is_given_up(proxied, proxy, maps, start):
    async with proxied.watch(maps, start, seconds=60, idle=2) as lines:
        with pytest.raises(Unreachable, match="no answer for 2 s"):
            await names(lines)


async def test_a_cut_watch_is_not_taken_for_a_clean_end(proxied, proxy, maps, start):
    async with proxied.watch(maps, start, seconds=60, idle=60) as lines:
        await eventually_async(proxy.open_watches)
        proxy.cut_watches()
        with pytest.raises(Unreachable, match="the connection broke"):
            await names(lines)


async def test_leaving_a_watch_closes_its_connection_and_keeps_the_callers_error(proxied, proxy, maps, start):
    with pytest.raises(FileNotFoundError):
        async with proxied.watch(maps, start, seconds=300, idle=300):
            await eventually_async(proxy.open_watches)
            raise FileNotFoundError
    await eventually_async(lambda: not proxy.open_watches())


async def test_a_refused_watch_raises_on_entry(client):
    with pytest.raises(ApiError) as caught:
        async with client.watch("/apis/example.com/v1/nothings", "0", seconds=60, idle=60):
            pass
    assert caught.value.code == 404


async def test_a_cancelled_request_does_not_spoil_the_next(proxied, proxy, kube, maps):
    kube.apply(config_map("a"), config_map("b"))
    held = proxy.hold_reply("GET", "/a$")
    first = asyncio.create_task(proxied.send("GET", f"{maps}/a"))
    await eventually_async(lambda: held.hits)
    first.cancel()
    held.release()
    assert json.loads(await proxied.send("GET", f"{maps}/b"))["metadata"]["name"] == "b"


@pytest.fixture
async def connections():
    """Counts the test's connections that are in memory, while only reference counting frees anything."""
    loop = asyncio.get_running_loop()
    gc.disable()
    yield lambda: sum(type(each) is Connection and each._loop is loop for each in gc.get_objects())
    gc.enable()


async def test_a_connection_that_has_ended_is_freed_at_once(proxied, proxy, maps, start, connections):
    async with proxied.watch(maps, start, seconds=60, idle=60):
        assert connections() == 1
    proxy.drop_reply("DELETE", maps)
    with contextlib.suppress(Unreachable):
        await proxied.send("DELETE", f"{maps}/a")
    await eventually_async(lambda: connections() == 0)


async def test_connections_from_a_burst_are_closed_while_one_stays_busy(
    client, maps, connections, monkeypatch
):
    clock = types.SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(pool, "time", clock)
    now = 0
    await asyncio.gather(*(client.send("GET", maps) for _ in range(8)))
    assert connections() == 8
    for _ in range(2):
        now += 10
        await client.send("GET", maps)
    await eventually_async(lambda: connections() == 1)


async def test_connecting_makes_no_request(proxy):
    client = await connect(proxy.kubeconfig)
    await client.close()
    assert proxy.requests == []
