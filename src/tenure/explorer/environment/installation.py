"""The controller under test in one cluster, behind its proxy to that cluster's API server."""

from __future__ import annotations

import contextlib
import json
import tempfile
from pathlib import Path

from tenure.explorer.environment.supervisor import Supervisor
from tenure.explorer.faults.api_proxy import ApiProxy
from tenure.explorer.faults.traffic import Traffic
from tenure.explorer.kubernetes.cluster import Cluster
from tenure.explorer.kubernetes.pod import write_certificate
from tenure.explorer.kubernetes.webhooks import Webhooks
from tenure.explorer.scenario import Provider, Subject, Variables
from tenure.local.relay import Listener


async def install(
    stack: contextlib.AsyncExitStack,
    subject: Subject,
    cluster: Cluster,
    traffic: Traffic,
    variables: Variables,
    provider: Provider,
    webhooks: Webhooks,
) -> tuple[Supervisor, list[Listener]]:
    """Opens the proxy, and gives a supervisor that has not started yet. Closing the stack ends both."""
    plane, api = cluster.server.plane, ApiProxy(cluster, traffic)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=plane.folder)))
    listeners = {
        scheme: await stack.enter_async_context(Listener(api.handle, tls))
        for scheme, tls in [("https", cluster.server.serving_tls), ("http", None)]
    }
    for scheme, listener in listeners.items():
        path = plane.write_kubeconfig(folder / scheme, token=api.token, namespace=cluster.namespace)
        config = json.loads(path.read_text())
        config["clusters"][0]["cluster"]["server"] = f"{scheme}://127.0.0.1:{listener.port}"
        path.write_text(json.dumps(config))
    variables = {**variables, "kubeconfig": str(folder / "https")}
    variables |= write_certificate(folder, webhooks.certificate)
    supervisor = Supervisor(subject, variables, traffic, folder, folder / "http", provider)
    webhooks.endpoints[key := (cluster.is_second, cluster.namespace)] = supervisor
    stack.callback(webhooks.endpoints.pop, key)
    stack.push_async_callback(supervisor.kill)
    return supervisor, list(listeners.values())
