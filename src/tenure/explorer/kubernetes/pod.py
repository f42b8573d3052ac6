"""What a manager's pod would give it: ports of its own, a serving certificate and a namespace."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tenure.explorer.scenario import Command, Variables, fill
from tenure.kube.auth.certificates import KeyPair
from tenure.local.services import free_port

DEFAULT_WEBHOOK_PORT = 9443

_PORT = re.compile(r"\$\$|\$port\b|\$\{port\}")
_FOR_WEBHOOKS = re.compile(r"webhook[\w.-]*[= ][\w.:\[\]]*$", re.IGNORECASE)
_CLASH = re.compile(r".*address already in use.*", re.IGNORECASE)
# controller-runtime reads its namespace from this path, and has no variable for it. The mount is private.
_WITH_NAMESPACE_FILE = (
    "d=/var/run/secrets/kubernetes.io/serviceaccount; "
    'mount -n -t tmpfs tmpfs /var/run && mkdir -p $d && printf %s "$0" > $d/namespace && exec "$@"'
)


class Launch(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    ports: list[int]
    """Those that `$port` stood for."""
    webhook_port: int


def write_certificate(folder: Path, pair: KeyPair) -> Variables:
    """Puts it where controller-runtime looks, below the temporary folder. Gives `$cert_dir`."""
    (certificates := folder / "k8s-webhook-server/serving-certs").mkdir(parents=True)
    (certificates / "tls.crt").write_bytes(pair.certificate)
    (certificates / "tls.key").write_bytes(pair.key)
    return {"cert_dir": str(certificates)}


def launch_of(
    command: Command, variables: Variables, folder: Path, provider_env: Mapping[str, str | None]
) -> Launch:
    ports: list[int] = []
    webhook_ports: list[int] = []

    def filled(text: str, before: str) -> str:
        def port(match: re.Match[str]) -> str:
            if match[0] == "$$":
                return match[0]
            ports.append(free_port())
            if _FOR_WEBHOOKS.search(f"{before} {text[: match.start()]}"):
                webhook_ports.append(ports[-1])
            return str(ports[-1])

        return str(fill(_PORT.sub(port, text), variables))

    arguments = [filled(word, before) for before, word in itertools.pairwise(["", *command.arguments])]
    # With these, a client library would prefer the cluster that the explorer's own pod is in.
    env: dict[str, str | None] = {
        k: v for k, v in os.environ.items() if not k.startswith("KUBERNETES_SERVICE_")
    }
    env |= dict.fromkeys(["KUBECONFIG", "TENURE_KUBECONFIG"], variables["kubeconfig"])
    env |= {"TMPDIR": str(folder), "POD_NAMESPACE": variables["namespace"]}
    env |= fill(provider_env, variables)
    env |= {name: filled(value, name) for name, value in command.env.items()}
    return Launch(
        arguments,
        {name: value for name, value in env.items() if value is not None},
        ports,
        next(iter(webhook_ports), DEFAULT_WEBHOOK_PORT),
    )


def needs_namespace_file(output: str) -> bool:
    """Whether the program has ended for want of it, and this system can give it one."""
    return "unable to find leader election namespace" in output and shutil.which("unshare") is not None


def with_namespace_file(arguments: list[str], namespace: str) -> list[str]:
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", _WITH_NAMESPACE_FILE, namespace, *arguments]


def port_clash(output: str) -> str:
    """The line that says that a port was taken, if there is one."""
    return next(reversed(_CLASH.findall(output)), "")


def advice_on(output: str) -> str:
    if port_clash(output):
        return "Another program has that port; write $port in its place, in single quotes."
    if "leader election namespace" in output or re.search(r"^(unshare|mount): ", output, re.MULTILINE):
        return (
            "Outside a pod, leader election needs `unshare` and user namespaces, which this system lacks. "
            "Turn it off, or give the manager $namespace as its leader election namespace."
        )
    if "serving-certs" in output:
        return "A certificate is in $cert_dir; pass that to the manager's flag for its certificate folder."
    return ""
