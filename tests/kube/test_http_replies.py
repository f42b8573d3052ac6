"""Which bytes on a connection belong to a reply, as RFC 9110 and RFC 9112 have it."""

import asyncio
import random
from unittest import mock

import pytest

from tenure import HttpClient, HttpError
from tenure.kube.client.connect import connect
from tenure.kube.http.connection import Connection, NotHttp
from tests.support.kubeconfigs import write_kubeconfig
from tests.support.raw_http import HANG_UP, OK, answering

CREATED = b'HTTP/1.1 201 Created\r\nContent-Length: 8\r\n\r\n{"id":7}'
REFUSAL = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 2\r\nRetry-After: 9\r\n\r\nno"
SURPLUS = {"a reply": REFUSAL, "a head": REFUSAL[:-2], "half a head": REFUSAL[:30], "text": b"oops"}


async def reply_to(raw):
    async with answering(raw) as server, HttpClient(server.url) as api:
        return await api.send("GET", "")


@pytest.mark.parametrize("surplus", SURPLUS.values(), ids=SURPLUS)
async def test_bytes_after_a_reply_change_neither_it_nor_the_next(surplus):
    async with answering(CREATED + surplus) as server, HttpClient(server.url) as api:
        assert await api.request("POST", "", creates=True) == {"id": 7}
        assert await api.send("POST", "") == (200, {"content-length": "2"}, b"{}")
    assert (len(server.heads), server.connections) == (2, 2)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (CREATED + REFUSAL, (201, b'{"id":7}', None)),
        (b"HTTP/1.1 429 Slow\r\nRetry-After: 5 \t\r\nContent-Length: 0\r\n\r\n", (429, b"", 5)),
        (b"HTTP/1.1 103 Hints\r\nContent-Encoding: gzip\r\n\r\n" + OK, (200, b"{}", None)),
    ],
    ids=["surplus", "padded value", "interim reply"],
)
async def test_replies_of_the_api_server_are_read_by_the_same_rules(tmp_path, raw, expected):
    async with answering(raw) as server:
        config = write_kubeconfig(tmp_path / "config", cluster={"server": server.url}, user={})
        async with await connect(config) as client:
            assert await client.transport.request("POST", "/", headers={}, body=None, timeout=20) == expected


async def test_headers_of_an_interim_reply_are_not_the_replys():
    interim = b"HTTP/1.1 100 Continue\r\nContent-Length: 0\r\nA: early\r\n\r\n"
    reply = await reply_to(interim + b"HTTP/1.1 200 OK\r\nA: final\r\n\r\nto the end" + HANG_UP)
    assert reply == (200, {"a": "final"}, b"to the end")


async def test_trailers_are_ignored():
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nA: head\r\n\r\n"
    raw = head + b"2\r\n{}\r\n0\r\nA: tail\r\nB: tail\r\n\r\n"
    async with answering(raw) as server, HttpClient(server.url) as api:
        assert await api.send("GET", "") == (200, {"transfer-encoding": "chunked", "a": "head"}, b"{}")
        assert (await api.send("GET", "")).headers == {"content-length": "2"}
    assert server.connections == 1


@pytest.mark.parametrize("value", [b" 42  ", b"\t42\t", b"\r\n 42", b" 42\r\n "])
async def test_space_around_a_value_is_not_part_of_it(value):
    raw = b"HTTP/1.1 429 Slow\r\nRetry-After:%b\r\nContent-Length: 0\r\n\r\n" % value
    async with answering(raw) as server, HttpClient(server.url) as api:
        with pytest.raises(HttpError) as caught:
            await api.request("GET", "")
    assert caught.value.retry_after == 42


async def test_a_folded_header_is_unfolded():
    reply = await reply_to(b"HTTP/1.1 200 OK\r\nA: one\r\n two\r\n B: three\r\nContent-Length: 2\r\n\r\n{}")
    assert reply == (200, {"a": "one two B: three", "content-length": "2"}, b"{}")


@pytest.mark.parametrize(
    "lines",
    [
        b"Content-Length: 2\r\nContent-Length: 3",
        b"Content-Length: 2\r\nTransfer-Encoding: chunked",
        b"Content-Length: 0\r\n 2",
        b"Content-Length: -2",
        b"A: b\rContent-Length: 2",
        b"A: b\0c\r\nContent-Length: 2",
    ],
)
async def test_a_refusal_whose_head_is_ambiguous_is_an_unknown_outcome(lines):
    raw = b"HTTP/1.1 400 Bad Request\r\n%b\r\n\r\n{}" % lines + HANG_UP
    async with answering(raw) as server, HttpClient(server.url) as api:
        with pytest.raises(HttpError, match="the answer is not HTTP") as caught:
            await api.request("POST", "", creates=True)
    assert not caught.value.changed_nothing


@pytest.mark.parametrize("space", [b"", b" "])
@pytest.mark.parametrize(
    "rest", [b"Content-Length%b: 9\r\n\r\n{}", b"Transfer-Encoding%b: chunked\r\n\r\n2\r\n{}"]
)
async def test_a_body_that_is_cut_short_is_not_taken_for_a_whole_one(rest, space):
    with pytest.raises(HttpError, match="the connection broke"):
        await reply_to(b"HTTP/1.1 200 OK\r\n" + rest % space + HANG_UP)


@pytest.mark.parametrize("rest", [b"", b"HTTP/1.1 100 Continue\r\n\r\n", CREATED[:-1]])
async def test_a_write_on_a_reused_connection_that_then_closes_is_sent_once(rest):
    async with answering(OK, rest + HANG_UP) as server, HttpClient(server.url) as api:
        await api.request("GET", "")
        with pytest.raises(HttpError, match="the connection broke") as caught:
            await api.request("POST", "", creates=True)
    assert not caught.value.changed_nothing
    assert ([head.split()[0] for head in server.heads], server.connections) == ([b"GET", b"POST"], 1)


def unplugged():
    """A connection on no socket, so that a test decides where each read ends."""
    connection = Connection()
    connection.connection_made(mock.Mock(asyncio.Transport))
    return connection


async def test_bytes_before_the_first_request_are_no_part_of_its_reply():
    connection = unplugged()
    connection.data_received(REFUSAL[:20])
    connection.send(b"POST", streaming=False)
    connection.data_received(REFUSAL[20:])
    with pytest.raises(NotHttp):
        await connection.wait(20)
    assert connection.status == 0


def random_reply(rng):
    """Its bytes, and the status, headers and body that they mean."""
    status, body = rng.choice([200, 201, 404, 503]), rng.choice([b"", b"{}", REFUSAL, rng.randbytes(40)])
    raw = b"HTTP/1.1 103 Hints\r\nX-0: early\r\n\r\n" * rng.randrange(3) + b"HTTP/1.1 %d Text\r\n" % status
    headers = {}
    for number in range(rng.randrange(4)):
        words = rng.choices([b"a", b"b:c", b"42"], k=rng.randrange(4))
        raw += b"X-%d: %b%b\r\n" % (number, rng.choice([b" ", b"\r\n "]).join(words), b" " * rng.randrange(3))
        headers[b"x-%d" % number] = b" ".join(words)
    if rng.randrange(2):
        raw += b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        headers[b"content-length"] = b"%d" % len(body)
    else:
        chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:9], body[9:]) if part)
        trailers = rng.choice([b"", b"X-0: late\r\n", b"X-1:\r\n"])
        raw += b"Transfer-Encoding: chunked\r\n\r\n%b0\r\n%b\r\n" % (chunks, trailers)
        headers[b"transfer-encoding"] = b"chunked"
    return raw, (status, headers, body)


async def test_replies_mean_the_same_wherever_the_reads_end():
    for seed in range(300):
        rng, connection = random.Random(seed), unplugged()
        for surplus in (b"", b"", rng.choice(list(SURPLUS.values()))):
            raw, expected = random_reply(rng)
            raw += surplus
            cuts = sorted(rng.sample(range(1, len(raw)), rng.choice([0, 3, len(raw) - 1])))
            connection.send(b"GET", streaming=False)
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                connection.data_received(raw[start:end])
            await connection.wait(20)
            assert (connection.status, connection.headers, connection.take()) == expected, (seed, raw)
            assert connection.reusable == (not surplus), (seed, raw)
