"""Opening a connection, on both event loops: several addresses, tunnels, and whom TLS trusts."""

import asyncio
import contextlib
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import uvloop
from yarl import URL

from tenure import HttpClient, HttpError, tls_context
from tenure.kube.auth.certificates import Authority
from tenure.kube.errors import Unreachable
from tenure.kube.http.dialer import Dialer
from tenure.testing import eventually_async
from tenure.webhooks.certificates import serving_context
from tests.support.raw_http import answering

AUTHORITY = Authority()
TRUSTING = tls_context(AUTHORITY.certificate, None, insecure=False)
SERVING = serving_context(b"".join(AUTHORITY.issue("server", hosts=["localhost"])))


@pytest.fixture
def ports():
    """If a test fills it, `localhost` has one address for each of these ports of 127.0.0.1."""
    return []


@pytest.fixture(params=[asyncio.SelectorEventLoop, uvloop.Loop], ids=["asyncio", "uvloop"])
def run(request, ports):
    class Loop(request.param):
        async def getaddrinfo(self, host, port, **options):
            if host != "localhost" or not ports:
                return await super().getaddrinfo(host, port, **options)
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", each)) for each in ports]

    with asyncio.Runner(loop_factory=Loop) as runner:
        yield runner.run


@pytest.fixture
def silent():
    """A port that drops packets, because its queue of connections is full."""
    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        with pytest.raises(TimeoutError):
            for _ in range(200):
                sockets.enter_context(socket.create_connection(listener.getsockname(), timeout=0.1))
        yield listener.getsockname()[1]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_silent_address_does_not_hide_the_next(run, ports, silent, scheme):
    async def scenario():
        async with answering(tls=SERVING if scheme == "https" else None) as server:
            ports.extend([silent, server.port, server.port])
            async with HttpClient(f"{scheme}://localhost:{silent}", tls=TRUSTING) as api:
                assert await api.request("POST", "") == {}
        assert len(server.heads) == 1

    run(scenario())


@contextlib.asynccontextmanager
async def proxy(scheme, far_port, *, answer=b"HTTP/1.1 200 OK\r\n\r\n"):
    """Yields its port and what it was asked. Every tunnel leads to `far_port` on loopback."""
    asked = []

    async def pipe(source, sink):
        with contextlib.closing(sink), contextlib.suppress(ConnectionError):
            while data := await source.read(65536):
                sink.write(data)

    async def serve(reader, writer):
        if scheme == "socks5":
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\5\0")
        asked.append(await (reader.readexactly(10) if scheme == "socks5" else reader.readuntil(b"\r\n\r\n")))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", far_port)
        writer.write(b"\5\0\0\1" + bytes(6) if scheme == "socks5" else answer)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], asked


async def get_through(via, server):
    dialer = Dialer(URL(f"https://127.0.0.1:{server.port}"), "it", server_name="localhost", proxy=URL(via))
    with contextlib.closing(await dialer.dial(TRUSTING)) as connection:
        connection.send(b"GET / HTTP/1.1\r\n\r\n", streaming=False)
        await connection.wait(20)
        return connection.status, connection.take()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_silent_address_of_a_proxy_does_not_hide_the_next(run, ports, silent, scheme):
    async def scenario():
        async with answering(tls=SERVING) as server, proxy(scheme, server.port) as (port, _):
            ports.extend([silent, port])
            assert await get_through(f"{scheme}://localhost:{silent}", server) == (200, b"{}")

    run(scenario())


def test_with_only_silent_addresses_nothing_was_sent(run, ports, silent, monkeypatch):
    monkeypatch.setattr("tenure.kube.http.dialer._CONNECT_SECONDS", 0.4)
    ports.extend([silent, silent])
    with pytest.raises(HttpError, match=r"no connection within 0\.4 s") as caught:
        run(HttpClient(f"http://localhost:{silent}").request("POST", ""))
    assert not caught.value.sent


def test_cancelling_at_any_step_leaves_no_socket_and_harms_no_other(run, ports):
    async def cancelled_after(steps, url):
        dialing = asyncio.create_task(Dialer(url, "it").dial(None))
        for _ in range(steps):
            await asyncio.sleep(0)
        dialing.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            (await dialing).close()
        return dialing.cancelled()

    def sockets_to(port):
        return [each for each in psutil.Process().net_connections() if each.raddr[1:] == (port,)]

    async def scenario():
        async with answering() as server:
            ports.extend([server.port, server.port])
            url, rng, outcomes = URL(f"http://localhost:{server.port}"), random.Random(1), set()

            async def work():
                for _ in range(60):
                    outcomes.add(await cancelled_after(rng.randrange(20), url))

            await asyncio.gather(*(work() for _ in range(12)))
            assert outcomes == {True, False}
            await eventually_async(lambda: not sockets_to(server.port))

    run(scenario())


def test_a_numeric_address_is_reached_while_every_thread_is_busy(run):
    async def scenario():
        loop, release = asyncio.get_running_loop(), threading.Event()
        async with answering() as server, HttpClient(server.url) as api:
            loop.set_default_executor(ThreadPoolExecutor(1))
            loop.run_in_executor(None, release.wait)
            try:
                assert await api.request("GET", "") == {}
            finally:
                release.set()

    run(scenario())


@pytest.mark.parametrize("header", [b"", b"Content-Length: 0\r\n", b"Transfer-Encoding: chunked\r\n"])
def test_a_tunnel_leads_to_the_servers_address_and_checks_the_other_name(run, header):
    async def scenario():
        async with (
            answering(tls=SERVING) as server,
            proxy("http", server.port, answer=b"HTTP/1.1 200 OK\r\n%b\r\n" % header) as (port, asked),
        ):
            assert await get_through(f"http://127.0.0.1:{port}", server) == (200, b"{}")
        assert asked[0].startswith(b"CONNECT 127.0.0.1:%d " % server.port)

    run(scenario())


@pytest.mark.parametrize("rest", [b"\r\nextra", b"Content-Length: 0\r\n\r\nHTTP/1.1 200 OK\r\n\r\nextra"])
def test_what_a_proxy_adds_to_its_answer_is_not_taken_for_the_servers(run, rest):
    async def scenario():
        async with (
            answering(tls=SERVING) as server,
            proxy("http", server.port, answer=b"HTTP/1.1 200 OK\r\n" + rest) as (port, _),
        ):
            with pytest.raises(Unreachable, match="the proxy did not open a clean tunnel") as caught:
                await get_through(f"http://127.0.0.1:{port}", server)
        assert (caught.value.sent, server.heads) == (False, [])

    run(scenario())


async def test_a_given_authority_replaces_the_systems(tmp_path, monkeypatch):
    (tmp_path / "system.pem").write_bytes(AUTHORITY.certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))

    async def get(authority):
        tls = tls_context(authority, None, insecure=False)
        async with (
            answering(tls=SERVING) as server,
            HttpClient(f"https://localhost:{server.port}", tls=tls) as api,
        ):
            return await api.request("GET", "")

    assert await get(None) == {}
    with pytest.raises(HttpError, match="its certificate is not trusted"):
        await get(Authority("another").certificate)
