"""What a request costs the caller with Tenure's HTTP client, with aiohttp and with pyreqwest.

Each client runs in a process of its own, and exchanges a 1.5 KB JSON object with a server on loopback.
pyreqwest is left out unless it is installed. `http_properties.py` shows why Tenure does not use it.
"""

import argparse
import asyncio
import importlib.util
import os
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import uvloop

OBJECT = {f"field{i}": "x" * 16 for i in range(50)}
WORKERS, REQUESTS = 16, 10_000


def with_tenure(url, authority):
    from tenure.http_client import HttpClient

    client = HttpClient(url, tls=ssl.create_default_context(cafile=authority))
    return lambda i: client.request("POST", "things", query={"tag": i}, body=OBJECT)


def with_aiohttp(url, authority):
    import aiohttp

    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority))
    session = aiohttp.ClientSession(url, connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def request(i):
        async with session.post("/things", params={"tag": i}, data=msgspec.json.encode(OBJECT)) as reply:
            return msgspec.json.decode(await reply.read())

    return request


def with_pyreqwest(url, authority):
    from pyreqwest.client import ClientBuilder

    client = (
        ClientBuilder().base_url(url + "/").add_root_certificate_pem(Path(authority).read_bytes()).build()
    )

    async def request(i):
        built = client.post("things").query({"tag": i}).body_bytes(msgspec.json.encode(OBJECT)).build()
        return msgspec.json.decode(await (await built.send()).bytes())

    return request


CLIENTS = {"Tenure": with_tenure, "aiohttp": with_aiohttp, "pyreqwest": with_pyreqwest}


async def measure(name, url, authority):
    """Prints the microseconds of CPU for a request, in all of the process's threads."""
    request, numbers = CLIENTS[name](url, authority), iter(range(REQUESTS))

    async def work():
        for i in numbers:
            assert await request(i) == OBJECT

    await asyncio.gather(*map(request, range(WORKERS)))
    began = time.process_time()
    await asyncio.gather(*(work() for _ in range(WORKERS)))
    print(1e6 * (time.process_time() - began) / REQUESTS, flush=True)
    os._exit(0)  # The clients close in different ways, and that is not measured.


async def compare(rounds):
    from aiohttp import web
    from rig import print_table

    from tenure.kube.auth.certificates import Authority
    from tenure.webhooks.certificates import serving_context

    async def echo(request):
        return web.Response(body=await request.read(), content_type="application/json")

    authority, runner = Authority(), web.ServerRunner(web.Server(echo, access_log=None))
    names = [name for name in CLIENTS if name != "pyreqwest" or importlib.util.find_spec(name)]
    tls, rows = serving_context(b"".join(authority.issue("server", hosts=["127.0.0.1"]))), []
    await runner.setup()
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(authority.certificate)
        for scheme, context in (("http", None), ("https", tls)):
            listener = socket.create_server(("127.0.0.1", 0))
            await web.SockSite(runner, listener, ssl_context=context).start()
            url, samples = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", {name: [] for name in names}
            for name in names * rounds:
                command = [sys.executable, __file__, "--measure", name, url, file.name]
                samples[name].append(float(await asyncio.to_thread(subprocess.check_output, command)))
            rows.append(
                {"CPU µs a request": scheme}
                | {n: f"{statistics.median(s):.0f} ({min(s):.0f}-{max(s):.0f})" for n, s in samples.items()}
            )
    await runner.cleanup()
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    uvloop.run(measure(*options.measure) if options.measure else compare(options.rounds))
