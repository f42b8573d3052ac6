"""What Tenure's HTTP client and pyreqwest do with a POST in the cases that a controller depends on.

It needs pyreqwest and the `openssl` command. Every server is on loopback.
"""

import asyncio
import contextlib
import os
import socket
import ssl
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path

from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import PyreqwestError
from rig import print_table

from tenure import HttpClient, HttpError, tls_context
from tenure.kube.auth.certificates import Authority
from tenure.webhooks.certificates import serving_context

SECONDS = 1


async def with_tenure(url, authority, identity):
    tls = tls_context(authority, identity, insecure=False)
    async with HttpClient(url, name="it", tls=tls, timeout=SECONDS) as client:
        try:
            return (await client.send("POST", "")).status
        except HttpError as error:
            return f"sent={error.sent}, {error}"


async def with_pyreqwest(url, authority, identity):
    builder = ClientBuilder().no_proxy().read_timeout(timedelta(seconds=SECONDS))
    try:
        builder = builder.add_root_certificate_pem(authority)
        async with (builder.identity_pem(identity) if identity else builder).build() as client:
            return (await client.post(url).build().send()).status
    except PyreqwestError as error:
        return f"{type(error).__name__}, {error.details['causes'][-1]['message']}"


async def answer(reader, writer):
    with contextlib.closing(writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")


async def hang_up(reader, writer):
    with contextlib.closing(writer):
        await reader.readuntil(b"\r\n\r\n")


async def stay_silent(reader, writer):
    with contextlib.closing(writer):
        await reader.read()


def openssl(arguments):
    return subprocess.run(["openssl", *arguments.split()], check=True, capture_output=True).stdout


async def compare():
    ours, other, rows = Authority("ours"), Authority("other"), []
    server_pair = b"".join(ours.issue("server", hosts=["127.0.0.1"]))

    async def case(title, handler, tls=None, authority=ours.certificate, identity=None):
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}/"
            server = handler and await asyncio.start_server(handler, sock=listener, ssl=tls)
            async with server or contextlib.nullcontext():
                tenure = await with_tenure(url, authority, identity)
                pyreqwest = await with_pyreqwest(url, authority, identity)
        rows.append({"Case": title, "Tenure": tenure, "pyreqwest": pyreqwest})

    await case("Nothing listens", None)
    await case("The server reads the request and hangs up", hang_up)
    await case("The server reads the request and stays silent", stay_silent)

    new_key = "-newkey rsa:2048 -nodes -keyout"
    openssl(
        f"req -x509 {new_key} self.key -subj /CN=server -out self.crt -addext subjectAltName=IP:127.0.0.1"
    )
    signed, key = Path("self.crt").read_bytes(), Path("self.key").read_bytes()
    await case("A self-signed server certificate, trusted", answer, serving_context(signed + key), signed)

    mutual = serving_context(server_pair)
    mutual.verify_mode = ssl.CERT_REQUIRED
    mutual.load_verify_locations(cadata=(ours.certificate + signed).decode())
    await case("A client certificate from Tenure", answer, mutual, identity=b"".join(ours.issue("user")))
    openssl(f"req {new_key} user.key -subj /CN=user -out user.csr")
    user = openssl("x509 -req -in user.csr -CA self.crt -CAkey self.key") + Path("user.key").read_bytes()
    await case("A client certificate from `openssl x509 -req`", answer, mutual, identity=user)

    Path("system.crt").write_bytes(ours.certificate)
    os.environ["SSL_CERT_FILE"] = "system.crt"
    title = "The system trusts the server, and the given authority does not"
    await case(title, answer, serving_context(server_pair), other.certificate)
    print_table(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        asyncio.run(compare())
