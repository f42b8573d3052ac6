import socket
import ssl

import pytest
from aiohttp import web

from tenure import Wait
from tenure.controllers.ipam import rest
from tenure.testing.faults import Faults

TOKEN = "s3cr3t-t0ken"


async def echo(request):
    if request.path == "/moved":
        return web.Response(status=307, headers={"Location": "/"})
    if request.path == "/busy":
        return web.Response(status=429, headers={"Retry-After": "42"})
    if request.path == "/huge":
        return web.Response(body=b" " * (rest.MAX_REPLY + 1))
    return web.json_response(dict(request.query))


@pytest.fixture
def faults():
    return Faults()


def session(port):
    url, tls = f"http://127.0.0.1:{port}/", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return rest.rest("the backend", url, tls=tls, authorization=f"Bearer {TOKEN}", explain=str)


@pytest.fixture
async def api(faults):
    with faults.serve(echo) as port:
        async with session(port) as api:
            yield api


async def failure(api, method="POST", path="", reply=dict):
    with pytest.raises(rest.BackendError) as caught:
        await api.request(method, path, reply)
    return caught.value


@pytest.mark.parametrize("text", ["a&b=c", "a+b c", "%2F../#?", "größe\r\nX: y"])
async def test_text_stays_text_in_a_query(api, text):
    assert await api.request("GET", "", dict, query={"name": text}) == {"name": text}


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_write_whose_reply_is_lost_is_not_sent_again(api, faults, method):
    faults.lose_reply()
    assert not (await failure(api, method)).changed_nothing
    assert faults.requests == [(method, "/")]


async def test_read_waits_as_long_as_it_is_told_and_a_throttled_write_changed_nothing(api):
    with pytest.raises(Wait, match="429") as told:
        await api.request("GET", "busy", dict)
    assert told.value.seconds == 42 and (await failure(api, path="busy")).changed_nothing


@pytest.mark.parametrize("exempt", ["192.0.2.0/24", "192.0.2.1:8443", "elsewhere.invalid"])
async def test_no_proxy_takes_networks_and_ports(api, monkeypatch, exempt):
    def refuse(method, url, *, proxy, **options):
        proxies.append(proxy)
        raise OSError("not sent")

    proxies = []
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    monkeypatch.setattr(api, "_url", "https://192.0.2.1:8443/")
    monkeypatch.setattr(api._session, "request", refuse)
    await failure(api)
    assert [proxy is None for proxy in proxies] == [exempt.startswith("192")]
    monkeypatch.setenv("HTTPS_PROXY", "socks5://proxy.invalid:1080")
    assert ("SOCKS" in str(await failure(api))) is not exempt.startswith("192")


async def test_redirect_is_not_followed(api, faults):
    assert "307: a redirect" in str(await failure(api, path="moved"))
    assert len(faults.requests) == 1


@pytest.mark.parametrize(("status", "certain"), [(400, True), (403, True), (408, False), (502, False)])
async def test_error_shows_status_and_message(api, faults, status, certain):
    faults.answer(status, "<html><h1>Out  of\norder</h1></html>")
    error = await failure(api)
    assert (str(error), error.changed_nothing) == (f"the backend answered {status}: Out of order", certain)


async def test_error_never_repeats_the_credentials_and_stays_short(api, faults):
    faults.answer(401, f"bad token {TOKEN} " + "<" * 100_000)
    message = str(await failure(api))
    assert message.startswith("the backend answered 401: bad token ***")
    assert len(message) < 500


async def test_success_of_the_wrong_shape_is_an_unknown_outcome(api, faults):
    faults.answer(200, "<html>Please sign in</html>")
    error = await failure(api)
    assert "not as its API does" in str(error)
    assert not error.changed_nothing


async def test_oversized_reply_is_refused(api):
    assert "more than 8 MiB" in str(await failure(api, path="huge"))


async def test_silence_ends_at_the_deadline(faults, monkeypatch):
    monkeypatch.setattr(rest, "TIMEOUT", 2)
    faults.hang()
    with faults.serve(echo) as port:
        async with session(port) as api:
            error = await failure(api)
    assert (str(error), error.changed_nothing) == ("the backend did not answer within 2 s", False)


async def test_request_that_found_no_server_changed_nothing():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        async with session(reserved.getsockname()[1]) as api:
            error = await failure(api)
    assert "cannot connect to the backend" in str(error)
    assert error.changed_nothing
