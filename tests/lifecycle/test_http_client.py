import asyncio
import email.utils
import socket
import time

import pytest
from aiohttp import web

from tenure import HttpClient, HttpError, Refused, TenureError
from tenure.testing.faults import Faults

TOKEN = "s3cr3t-t0ken"


async def echo(request):
    if request.path == "/moved":
        return web.Response(status=307, headers={"Location": "/"})
    if request.path == "/busy":
        return web.Response(
            status=int(request.query["status"]), headers={"Retry-After": request.query["wait"]}
        )
    if request.path == "/huge":
        return web.Response(body=b" " * (8 << 20))
    if request.path == "/port":
        return web.json_response(request.transport.get_extra_info("peername")[1])
    if request.path == "/cookies":
        return web.Response(headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])
    if request.path.startswith("/echo/"):
        return web.json_response([request.host, *request.rel_url.parts[2:]])
    return web.json_response(dict(request.query))


@pytest.fixture
def faults():
    return Faults()


def session(port, **options):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return HttpClient(f"http://127.0.0.1:{port}/", name="the backend", headers=headers, **options)


@pytest.fixture
async def api(faults):
    with faults.serve(echo) as port:
        async with session(port) as api:
            yield api


async def failure(api, method="POST", path="", **options):
    with pytest.raises(HttpError) as caught:
        await api.request(method, path, dict, **options)
    return caught.value


@pytest.mark.parametrize("text", ["a&b=c", "a+b c", "%2F../#?", "../a/b", "größe\r\nX: y"])
async def test_text_stays_text_in_a_query_and_in_a_segment(api, text):
    assert await api.request("GET", "", dict, query={"name": text}) == {"name": text}
    assert (await api.request("GET", ["echo", text, 7]))[1:] == [text, "7"]


@pytest.mark.parametrize(
    "parts",
    [
        {"path": ["things", ""]},
        {"path": ["things", ".."]},
        {"path": "things/../all"},
        {"headers": {"X-Token": f"{TOKEN}\r\nX-Admin: yes"}},
    ],
)
async def test_request_that_would_mean_something_else_is_not_sent(api, faults, parts):
    error = await failure(api, "DELETE", **parts)
    assert (error.sent, faults.requests) == (False, [])
    assert TOKEN not in str(error)


@pytest.mark.parametrize(
    "url", ["example.invalid", f"https://me:{TOKEN}@example.invalid", "ftp://a", "http://[", ""]
)
def test_url_that_is_not_a_plain_address_is_refused_without_being_repeated(url):
    with pytest.raises(TenureError, match="must read like") as caught:
        HttpClient(url)
    assert TOKEN not in str(caught.value)


async def test_connection_is_used_again_except_for_a_write_after_a_pause(api):
    first = await api.request("GET", "port")
    await asyncio.sleep(1.1)
    assert await api.request("GET", "port") == first
    await asyncio.sleep(1.1)
    assert await api.request("POST", "port") != first


async def test_repeated_header_is_kept_and_head_needs_no_body(api):
    assert (await api.send("GET", "cookies")).headers["set-cookie"] == "a=1\nb=2"
    assert (await api.send("HEAD", "port")).status == 200
    assert await api.request("GET", "") == {}


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_write_whose_reply_is_lost_is_not_sent_again(api, faults, method):
    await api.request("GET", "")
    faults.lose_reply()
    assert not (await failure(api, method, creates=True)).changed_nothing
    assert faults.writes == [(method, "/")]


@pytest.mark.parametrize(
    ("status", "wait", "seconds"), [(429, "42", 42), (503, "42", 42), (500, "42", None), (429, "soon", None)]
)
async def test_error_has_the_time_that_the_server_asked_for(api, status, wait, seconds):
    assert (await failure(api, path="busy", query={"status": status, "wait": wait})).retry_after == seconds


async def test_retry_after_can_be_a_date(api):
    query = {"status": 429, "wait": email.utils.formatdate(time.time() + 3600, usegmt=True)}
    assert 3000 < (await failure(api, path="busy", query=query)).retry_after <= 3600


async def test_proxy_of_the_environment_is_used(faults, monkeypatch):
    with faults.serve(echo) as port:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("NO_PROXY", "elsewhere.invalid")
        async with HttpClient("http://provider.invalid/echo") as api:
            assert await api.request("GET", "things") == ["provider.invalid", "things"]


async def test_redirect_is_not_followed(api, faults):
    assert "307: a redirect" in str(await failure(api, path="moved"))
    assert len(faults.requests) == 1


@pytest.mark.parametrize(("status", "certain"), [(400, True), (403, True), (408, False), (502, False)])
async def test_error_shows_status_and_message(api, faults, status, certain):
    faults.answer(status, "<html><h1>Out  of\norder</h1></html>")
    error = await failure(api)
    assert (str(error), error.changed_nothing) == (
        f"POST /: the backend answered {status}: Out of order",
        certain,
    )
    with pytest.raises(Refused if certain else HttpError):
        await api.request("POST", "", creates=True)


async def test_error_never_repeats_the_credentials_and_stays_short(api, faults):
    faults.answer(401, f"bad token {TOKEN} and key k3y " + "<" * 100_000)
    message = str(await failure(api, headers={"X-API-Key": "k3y"}))
    assert message.startswith("POST /: the backend answered 401: bad token *** and key ***")
    assert len(message) < 500


async def test_success_of_the_wrong_shape_is_an_unknown_outcome(api, faults):
    faults.answer(200, "<html>Please sign in</html>")
    error = await failure(api)
    assert "not as its API does" in str(error)
    assert not error.changed_nothing


async def test_oversized_reply_is_refused(api):
    assert "more than 8 MiB" in str(await failure(api, path="huge"))


async def test_silence_ends_at_the_deadline(faults):
    faults.hang()
    with faults.serve(echo) as port:
        async with session(port, timeout=0.2) as api:
            error = await failure(api)
    assert (str(error), error.changed_nothing) == (
        "POST /: cannot reach the backend: no answer for 0.2 s",
        False,
    )


async def test_request_that_found_no_server_changed_nothing():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        async with session(reserved.getsockname()[1]) as api:
            error = await failure(api)
    assert "cannot reach the backend: connection refused" in str(error)
    assert error.changed_nothing


async def test_error_names_the_request_without_its_query_or_a_secret():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/hook-key"
    async with HttpClient(url, secrets=["a/b c"]) as api:
        error = await failure(api, "put", ["users", "ann", "a/b c"], query={"token": "t0ken"})
    assert str(error).startswith("PUT /users/ann/***: ")
    assert "t0ken" not in str(error) and "hook-key" not in str(error)
