"""etcd, kube-apiserver and kube-controller-manager, with no nodes."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import secrets
import socket
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tenure.kube.auth.certificates import Authority, signing_key
from tenure.local import etcd
from tenure.local.binaries import find_binaries
from tenure.local.process import Child, ScratchDir

_HOST = "127.0.0.1"


class ControlPlane:
    """A cluster that lasts as long as the `with` block. Its methods block.

    `apiserver_flags` come after the defaults, so they win. With `controller_manager=False` nothing collects
    garbage or empties namespaces until `restart_controller_manager` is called.
    """

    folder: Path
    """Holds the credentials, the data and the logs."""
    kubeconfig: Path
    server: str
    port: int
    token: str
    """The administrator's bearer token."""
    ca_file: Path
    authority: Authority
    """Signed the server's certificate. The server accepts the client certificates that it issues."""
    kubectl: Path

    def __init__(self, *, apiserver_flags: Sequence[str] = (), controller_manager: bool = True) -> None:
        self._apiserver_flags = tuple(apiserver_flags)
        self._with_controller_manager = controller_manager
        self._children: dict[str, Child] = {}
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Starts the processes and waits for the API server, as entering the `with` block does."""
        self._binaries = find_binaries()
        self.kubectl = self._binaries.kubectl
        try:
            self.folder = self._cleanup.enter_context(ScratchDir())
            self.port = self._cleanup.enter_context(_reserve_port()).getsockname()[1]
            self.server = f"https://{_HOST}:{self.port}"
            self._write_credentials()
            self._children["etcd"] = etcd.start_etcd(self._binaries.etcd, self.folder)
            self._children["etcd"].wait_until(lambda: etcd.is_healthy(self.folder))
            self.start_apiserver()
            if self._with_controller_manager:
                self.restart_controller_manager()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kills the processes and removes the data."""
        # The data is thrown away, so there is nothing for a graceful shutdown to save.
        with self._cleanup:
            while self._children:
                self._children.popitem()[1].kill()

    @property
    def pids(self) -> dict[str, int]:
        """The running processes: `etcd`, `kube-apiserver` and `kube-controller-manager`."""
        return {name: child.pid for name, child in self._children.items()}

    def check(self) -> None:
        """Raises TenureError if a process has died by itself."""
        for child in list(self._children.values()):
            child.check()

    def start_apiserver(self) -> None:
        """Starts it unless it runs, always on the same port, and waits until it is ready."""
        if "kube-apiserver" in self._children:
            return
        child = self._spawn(
            "kube-apiserver",
            self._binaries.apiserver,
            f"--etcd-servers={etcd.URL}",
            f"--bind-address={_HOST}",
            f"--advertise-address={_HOST}",
            f"--secure-port={self.port}",
            "--permit-port-sharing",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=service-accounts.key",
            "--service-account-signing-key-file=service-accounts.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            # conda-forge's etcd is too old for it, and a watch that names no version would then fail.
            "--feature-gates=WatchList=false",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            # It would refuse every Pod, because no controller here makes the default ServiceAccount.
            "--disable-admission-plugins=ServiceAccount",
            *self._apiserver_flags,
        )
        paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
        child.wait_until(lambda: all(map(self._answers, paths)))

    def stop_apiserver(self) -> None:
        """Kills it, as a crash would. The data and the port are kept."""
        self._kill("kube-apiserver")

    def restart_apiserver(self) -> None:
        """Kills it and starts it again, and the controller manager too if that runs."""
        self.stop_apiserver()
        self.start_apiserver()
        # Its watches would otherwise come back only after a backoff of up to 30 s.
        if "kube-controller-manager" in self._children:
            self.restart_controller_manager()

    def restart_controller_manager(self) -> None:
        """Starts it afresh. Call it after installing CRDs: a running one looks for them only every 30 s."""
        self.stop_controller_manager()
        self._spawn(
            "kube-controller-manager",
            self._binaries.controller_manager,
            "--kubeconfig=controller-manager.kubeconfig",
            "--controllers=garbagecollector,namespace",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        )

    def stop_controller_manager(self) -> None:
        """Kills it, so that nothing collects garbage or empties namespaces."""
        self._kill("kube-controller-manager")

    def compact(self) -> None:
        """Drops etcd's history. The API server's watch cache keeps its own until the server restarts."""
        etcd.compact(self.folder)

    def write_kubeconfig(self, path: Path, *, token: str = "", namespace: str = "default") -> Path:
        """Writes a kubeconfig for this cluster; for the administrator unless a token is given."""
        ca = base64.b64encode(self.authority.certificate).decode()
        name = "tenure-local"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": name, "cluster": {"server": self.server, "certificate-authority-data": ca}}
            ],
            "users": [{"name": name, "user": {"token": token or self.token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "current-context": name,
        }
        return _write_private(path, json.dumps(config, indent=2).encode())

    def _write_credentials(self) -> None:
        self.authority = Authority()
        self.token, manager_token = secrets.token_hex(32), secrets.token_hex(32)
        users = {"admin": self.token, "system:kube-controller-manager": manager_token}
        tokens = "".join(f"{token},{user},{user},system:masters\n" for user, token in users.items())
        serving = self.authority.issue("kube-apiserver", hosts=[_HOST, "localhost"])
        self.ca_file = _write_private(self.folder / "ca.crt", self.authority.certificate)
        _write_private(self.folder / "server.crt", serving.certificate)
        _write_private(self.folder / "server.key", serving.key)
        _write_private(self.folder / "service-accounts.key", signing_key())
        _write_private(self.folder / "tokens.csv", tokens.encode())
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        self.write_kubeconfig(self.folder / "controller-manager.kubeconfig", token=manager_token)

    def _spawn(self, name: str, binary: Path, *flags: str) -> Child:
        # With Go's default, the servers spend much of their CPU on collecting a small heap.
        env = {"GOGC": "400", **os.environ}
        child = Child([binary, *flags], log=self.folder / f"{name}.log", cwd=self.folder, env=env, name=name)
        self._children[name] = child
        return child

    def _kill(self, name: str) -> None:
        if child := self._children.pop(name, None):
            child.kill()

    def _answers(self, path: str) -> bool:
        context = ssl.create_default_context(cafile=self.ca_file)
        connection = http.client.HTTPSConnection(_HOST, self.port, timeout=5, context=context)
        with contextlib.closing(connection):
            try:
                connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
                return connection.getresponse().status == 200
            except http.client.HTTPException:
                return False


def _reserve_port() -> socket.socket:
    """A bound socket that never listens. The server shares its port, and no other program is given it."""
    sock = socket.socket()
    sock.bind((_HOST, 0))
    # Only now: set before the bind, it could get a port that another control plane has reserved.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return sock


def _write_private(path: Path, content: bytes) -> Path:
    path.touch(0o600)
    path.write_bytes(content)
    return path
