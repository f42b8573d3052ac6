"""etcd on Unix sockets in a private folder, where other users of the machine cannot reach it."""

from __future__ import annotations

import http.client
import json
import os
import socket
import tempfile
from pathlib import Path
from typing import Any

from tenure.kube.errors import TenureError
from tenure.local.process import Child

# etcd wants host:port even for a socket, and makes that the name of a file in its working directory.
_SOCKET = "etcd:2379"
URL = f"unix://{_SOCKET}"
_PEER_URL = "unix://etcd:2380"
_MAX_SOCKET_PATH = 100


def start_etcd(binary: Path, folder: Path) -> Child:
    command = [
        str(binary),
        "--data-dir=etcd",
        f"--listen-client-urls={URL}",
        f"--advertise-client-urls={URL}",
        f"--listen-peer-urls={_PEER_URL}",
        f"--initial-advertise-peer-urls={_PEER_URL}",
        f"--initial-cluster=default={_PEER_URL}",
        "--unsafe-no-fsync",
    ]
    # etcd takes settings from ETCD_* variables, which are meant for some other etcd.
    env = {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}
    env["ETCD_UNSUPPORTED_ARCH"] = "arm64"
    return Child(command, log=folder / "etcd.log", cwd=folder, env=env)


def is_healthy(folder: Path) -> bool:
    return _request(folder, "GET", "/health")[0] == 200


def compact(folder: Path) -> None:
    # A write first, so that every revision that a client has seen so far is among those dropped.
    revision = _call(folder, "put", {"key": "dGVudXJl"})["header"]["revision"]
    _call(folder, "compaction", {"revision": revision, "physical": True})


def _call(folder: Path, verb: str, body: dict[str, Any]) -> Any:
    status, reply = _request(folder, "POST", f"/v3/kv/{verb}", json.dumps(body))
    if status != 200:
        raise TenureError(f"etcd answered {status} to a {verb}: {reply.decode(errors='replace')}")
    return json.loads(reply)


def _request(folder: Path, method: str, path: str, body: str | None = None) -> tuple[int, bytes]:
    with socket.socket(socket.AF_UNIX) as sock:
        sock.settimeout(60)
        _connect(sock, folder / _SOCKET)
        connection = http.client.HTTPConnection("localhost")
        connection.sock = sock
        connection.request(method, path, body)
        with connection.getresponse() as response:
            return response.status, response.read()


def _connect(sock: socket.socket, path: Path) -> None:
    if len(bytes(path)) <= _MAX_SOCKET_PATH:
        return sock.connect(str(path))
    # A socket's address is short, and TMPDIR may not be.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        link = Path(short, "etcd")
        link.symlink_to(path)
        return sock.connect(str(link))
