"""Finding the cluster, and making a client for it."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

from tenure.kube.auth.access import Access
from tenure.kube.auth.credentials import Credentials
from tenure.kube.auth.kubeconfig import load_kubeconfig
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.http.transport import HttpTransport

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


async def connect(kubeconfig: str | Path | None = None, *, context: str | None = None) -> Client:
    """A client for the first of: this file, `KUBECONFIG`, the pod's cluster, `~/.kube/config`.

    It makes no request. Close the client when you are done.
    """
    access = await asyncio.to_thread(find_access, kubeconfig, context)
    credentials = Credentials(access)
    await credentials.check()
    return Client(HttpTransport(access, credentials))


def find_access(kubeconfig: str | Path | None = None, context: str | None = None) -> Access:
    if kubeconfig:
        return load_kubeconfig([Path(kubeconfig).expanduser()], context)
    if listed := [Path(item) for item in os.environ.get("KUBECONFIG", "").split(os.pathsep) if item]:
        # Path.exists would raise for a folder that cannot be entered.
        present = [file for file in listed if os.path.exists(file)]  # noqa: PTH110
        if not present:
            raise TenureError(f"no file named in KUBECONFIG exists: {', '.join(map(str, listed))}")
        return load_kubeconfig(present, context)
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    home = Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111 (Path raises for a user with no home)
    has_home = os.path.exists(home)  # noqa: PTH110
    # A pod may have no token mounted and a kubeconfig instead, and only a kubeconfig has contexts.
    if host and port and not context and ((SERVICE_ACCOUNT / "token").exists() or not has_home):
        return _in_cluster(host, port)
    if not has_home:
        raise TenureError(f"no cluster is configured: pass --kubeconfig, set KUBECONFIG or create {home}")
    return load_kubeconfig([home], context)


def _in_cluster(host: str, port: str) -> Access:
    namespace = SERVICE_ACCOUNT / "namespace"
    return Access(
        origin="the pod's service account",
        server=f"https://[{host.strip('[]')}]:{port}" if ":" in host else f"https://{host}:{port}",
        namespace=(namespace.read_text().strip() if namespace.exists() else "") or "default",
        authority=SERVICE_ACCOUNT / "ca.crt",
        token_file=SERVICE_ACCOUNT / "token",
    )
