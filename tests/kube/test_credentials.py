"""Every way to log in, judged by who the API server says that we are."""

import asyncio
import base64
import contextlib
import json
import os
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tenure.kube.auth.certificates import Authority
from tenure.kube.client.connect import connect
from tenure.kube.errors import ApiError, Unreachable
from tenure.testing import eventually_async
from tests.support.kubeconfigs import write_kubeconfig
from tests.support.processes import survivors

V1 = "client.authentication.k8s.io/v1"


def encoded(data):
    return base64.b64encode(data).decode()


async def identity(client):
    reply = await client.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return json.loads(reply)["status"]["userInfo"]


async def whoami(client):
    return (await identity(client))["username"].rpartition(":")[2]


@pytest.fixture
async def log_in(control_plane, tmp_path):
    """Connects as a kubeconfig's `user`. Keywords change its cluster."""
    clients = []

    async def log_in(user, **changes):
        cluster = {"server": control_plane.server, "certificate-authority": str(control_plane.ca_file)}
        cluster |= {name.replace("_", "-"): value for name, value in changes.items()}
        clients.append(await connect(write_kubeconfig(tmp_path / "config", cluster=cluster, user=user)))
        return clients[-1]

    yield log_in
    for client in clients:
        await client.close()


@pytest.fixture
def admin(control_plane):
    return {"token": control_plane.token}


@pytest.fixture
def token_for(kube):
    def token_for(name):
        kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
        path = f"/api/v1/namespaces/{kube.namespace}/serviceaccounts/{name}/token"
        return kube.request("POST", path, {"spec": {}})["status"]["token"]

    return token_for


@pytest.fixture
def rereading(monkeypatch):
    monkeypatch.setattr("tenure.kube.auth.credentials.REREAD_SECONDS", 0)


async def test_inline_data_wins_over_paths(log_in, control_plane):
    pair = control_plane.authority.issue("ada")
    user = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
    client = await log_in(
        user | {"client-certificate": "absent", "client-key": "absent"},
        certificate_authority="absent",
        certificate_authority_data=encoded(control_plane.authority.certificate),
    )
    assert await whoami(client) == "ada"


async def test_certificate_files_are_relative_to_the_kubeconfig_and_may_rotate(
    log_in, control_plane, tmp_path, rereading
):
    first, second = (control_plane.authority.issue(name) for name in ("first", "second"))
    (tmp_path / "crt").write_bytes(b"\xef\xbb\xbf" + first.certificate.replace(b"\n", b"\r\n"))
    (tmp_path / "key").write_bytes(first.key)
    client = await log_in({"client-certificate": "crt", "client-key": "key"})
    assert await whoami(client) == "first"
    (tmp_path / "crt").write_bytes(second.certificate)
    assert await whoami(client) == "first"
    (tmp_path / "key").write_bytes(second.key)
    assert await whoami(client) == "second"


async def test_a_rejected_token_is_read_again_at_once(log_in, control_plane, tmp_path):
    (tmp_path / "token").write_text("expired")
    client = await log_in({"tokenFile": "token"})
    with pytest.raises(ApiError, match="401: Unauthorized; the credentials are wrong"):
        await whoami(client)
    (tmp_path / "token").write_text(control_plane.token + "\n")
    assert await whoami(client) == "admin"


async def test_in_a_pod_the_token_is_followed_as_it_rotates(
    control_plane, token_for, tmp_path, monkeypatch, rereading
):
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(control_plane.port))
    monkeypatch.setattr("tenure.kube.client.connect.SERVICE_ACCOUNT", tmp_path)
    (tmp_path / "ca.crt").write_bytes(control_plane.authority.certificate)
    (tmp_path / "namespace").write_text("home")
    (tmp_path / "token").write_text(token_for("first"))
    async with await connect() as client:
        assert (await whoami(client), client.transport.namespace) == ("first", "home")
        (tmp_path / "token").unlink()
        assert await whoami(client) == "first"
        (tmp_path / "token").write_text(token_for("second"))
        assert await whoami(client) == "second"


async def test_impersonation_carries_every_attribute(log_in, admin):
    user = {"as": "ada", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/scope": ["p", "q"]}}
    assert await identity(await log_in(admin | user)) == {
        "username": "ada",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"x.io/scope": ["p", "q"]},
    }


@pytest.mark.parametrize(
    "cluster",
    [{"tls_server_name": "localhost"}, {"certificate_authority": "", "insecure_skip_tls_verify": True}],
)
async def test_tls_settings_are_honoured(log_in, admin, cluster):
    assert await whoami(await log_in(admin, **cluster)) == "admin"


@pytest.mark.parametrize(
    "cluster",
    [
        {"tls_server_name": "other.invalid"},
        {"certificate_authority": ""},
        {"certificate_authority_data": encoded(Authority().certificate)},
    ],
    ids=["name", "no authority", "another authority"],
)
async def test_a_server_that_is_not_trusted_is_sent_nothing(log_in, admin, cluster):
    with pytest.raises(Unreachable, match="its certificate is not trusted") as raised:
        await whoami(await log_in(admin, **cluster))
    assert not raised.value.sent


async def test_a_path_on_the_server_url_comes_before_every_request(log_in, control_plane, admin):
    client = await log_in(admin, server=control_plane.server + "/api/")
    assert json.loads(await client.send("GET", "/v1/namespaces/default"))["kind"] == "Namespace"


async def pipe(source, sink):
    with contextlib.closing(sink), contextlib.suppress(ConnectionError):
        while data := await source.read(65536):
            sink.write(data)


async def test_a_stored_oidc_token_logs_in(log_in, control_plane):
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": control_plane.token, "client-id": "a"}}}
    assert await whoami(await log_in(user)) == "admin"


async def test_a_socks_proxy_carries_the_connection_or_its_refusal_is_named(log_in, control_plane, admin):
    asked, results = [], [b"\0", b"\2"]

    async def socks(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        asked.append(await reader.readexactly(10))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", control_plane.port)
        writer.write(b"\5" + results.pop(0) + b"\0\1" + bytes(6))
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(socks, "127.0.0.1", 0) as server:
        url = f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with await log_in(admin, proxy_url=url) as client:
            assert await whoami(client) == "admin"
        with pytest.raises(Unreachable, match="the proxy answered: Connection not allowed") as raised:
            await whoami(await log_in(admin, proxy_url=url))
    assert not raised.value.sent
    assert asked[0] == b"\5\1\0\1\x7f\0\0\1" + control_plane.port.to_bytes(2)


async def test_a_proxy_url_tunnels_the_connection(log_in, control_plane, admin):
    asked = []

    async def tunnel(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", control_plane.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with await log_in(admin, proxy_url=f"http://me:secret@127.0.0.1:{port}") as client:
            assert await whoami(client) == "admin"
    assert asked[0].startswith(b"CONNECT 127.0.0.1:%d " % control_plane.port)
    assert encoded(b"me:secret").encode() in asked[0]
    assert control_plane.token.encode() not in asked[0]


class Plugin:
    """A credential plugin that prints what it was last told to, and notes each run."""

    def __init__(self, folder):
        self._answer, self._runs, self._program = folder / "answer", folder / "runs", folder / "plugin"
        self._runs.touch()

    def user(self, script='cat "$1"', **config):
        self._program.write_text(f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$RUNS"\n{script}\n')
        self._program.chmod(0o700)
        env = [{"name": "RUNS", "value": str(self._runs)}]
        fixed = {"command": "./plugin", "args": [str(self._answer)], "env": env}
        return {"exec": {"apiVersion": V1, "interactiveMode": "Never", **fixed, **config}}

    def prints(self, api_version=V1, **status):
        credential = {"apiVersion": api_version, "kind": "ExecCredential", "status": status}
        self._answer.write_text(json.dumps(credential))

    @property
    def runs(self):
        return [json.loads(line) for line in self._runs.read_text().splitlines()]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


@pytest.mark.parametrize("version", [V1, V1 + "beta1"])
async def test_a_plugin_runs_once_for_many_requests(log_in, plugin, control_plane, version):
    plugin.prints(version, token=control_plane.token)
    client = await log_in(plugin.user(apiVersion=version, provideClusterInfo=True))
    assert set(await asyncio.gather(*(whoami(client) for _ in range(10)))) == {"admin"}
    (info,) = plugin.runs
    assert (info["apiVersion"], info["spec"]["interactive"]) == (version, False)
    assert info["spec"]["cluster"]["server"] == control_plane.server


async def test_a_plugin_runs_again_after_a_rejection_and_after_expiry(log_in, plugin, control_plane):
    def issue(name, hours):
        certificate, key = (part.decode() for part in control_plane.authority.issue(name))
        expiry = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        plugin.prints(clientCertificateData=certificate, clientKeyData=key, expirationTimestamp=expiry)

    plugin.prints(token="revoked")
    client = await log_in(plugin.user())
    with pytest.raises(ApiError, match="401"):
        await whoami(client)
    issue("expiring", -1)
    assert await whoami(client) == "expiring"
    issue("lasting", 1)
    assert await whoami(client) == "lasting"
    issue("unasked", 1)
    assert await whoami(client) == "lasting"


@pytest.mark.parametrize(
    ("script", "config", "message"),
    [
        ("echo hunter2; exit 3", {}, "exited with status 3"),
        ("echo hunter2", {}, "did not print an ExecCredential"),
        ('cat "$1"', {}, "printed only one of a client certificate and its key"),
        (
            "",
            {"command": "./absent", "installHint": "Get it\nhere."},
            "No such file or directory. Get it here.",
        ),
    ],
)
async def test_a_plugin_that_fails_is_explained_without_its_output(
    log_in, plugin, capfd, script, config, message
):
    plugin.prints(clientKeyData="hunter2")
    with pytest.raises(Unreachable, match=message) as raised:
        await whoami(await log_in(plugin.user(script, **config)))
    assert not raised.value.sent
    assert "hunter2" not in str(raised.value) + "".join(capfd.readouterr())


async def test_a_plugins_standard_error_is_passed_on(log_in, plugin, control_plane, capfd):
    plugin.prints(token=control_plane.token)
    await whoami(await log_in(plugin.user('echo enter the code ABCD >&2; cat "$1"')))
    assert "enter the code ABCD" in capfd.readouterr().err


async def test_a_plugin_keeps_the_terminal_when_only_the_input_is_a_pipe(
    log_in, plugin, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "isatty", lambda descriptor: descriptor == 2)
    with pytest.raises(Unreachable):
        await whoami(
            await log_in(plugin.user(f"{sys.executable} -c 'import os; print(os.getsid(0))' > \"$1\""))
        )
    assert int((tmp_path / "answer").read_text()) == os.getsid(0)


async def test_a_plugin_that_hangs_ends_with_the_client_and_so_do_its_children(log_in, plugin, tmp_path):
    client = await log_in(plugin.user('sleep 600 & echo $$ $! > "$1.new"; mv "$1.new" "$1"; wait'))
    request = asyncio.create_task(whoami(client))
    await eventually_async((tmp_path / "answer").exists)
    processes = [psutil.Process(int(pid)) for pid in (tmp_path / "answer").read_text().split()]
    request.cancel()
    await client.close()
    await eventually_async(lambda: not survivors(processes))
