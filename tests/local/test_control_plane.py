import os
import socket
import stat
import subprocess

import psutil
import pytest

from tenure.kube.errors import ApiError, TenureError
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.processes import descendants

LIMITED = """
{apiVersion: v1, kind: ServiceAccount, metadata: {name: limited}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: limited}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: limited}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: limited}
subjects: [{kind: ServiceAccount, name: limited}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
"""


@pytest.fixture
def kubectl(control_plane, tmp_path):
    def run(kubeconfig, *arguments):
        command = [control_plane.kubectl, "--kubeconfig", kubeconfig, "--cache-dir", tmp_path, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run


def test_only_the_api_server_listens_and_only_on_loopback(control_plane):
    listening = {
        (name, *connection.laddr)
        for name, pid in control_plane.pids.items()
        for connection in psutil.Process(pid).net_connections("inet")
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {("kube-apiserver", "127.0.0.1", control_plane.port)}


def test_credentials_are_private_and_not_on_any_command_line(control_plane):
    assert stat.S_IMODE(control_plane.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(control_plane.kubeconfig.stat().st_mode) == 0o600
    for pid in control_plane.pids.values():
        assert control_plane.token not in " ".join(psutil.Process(pid).cmdline())


def test_a_wrong_token_is_refused(control_plane, kubectl, tmp_path):
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "config", token="wrong")
    assert "Unauthorized" in kubectl(kubeconfig, "get", "--raw", "/api/v1/namespaces").stderr


def test_a_service_account_is_held_to_its_role(control_plane, kube, namespace, kubectl, tmp_path):
    kube.apply(LIMITED)
    token = kubectl(control_plane.kubeconfig, "-n", namespace, "create", "token", "limited").stdout.strip()
    limited = control_plane.write_kubeconfig(tmp_path / "config", token=token, namespace=namespace)
    eventually(lambda: kubectl(limited, "get", "configmaps", "-o", "name").stdout == "configmap/a\n")
    assert "forbidden" in kubectl(limited, "get", "secrets").stderr
    owners = '{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Secret","name":"s","uid":"1"}]}}'
    assert "cannot set an ownerRef" in kubectl(limited, "patch", "configmap", "a", "-p", owners).stderr


def test_a_restart_keeps_the_port_and_the_data_and_compaction_drops_history(control_plane, kube, namespace):
    old = kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})["metadata"]
    history = f"/api/v1/namespaces/{namespace}/configmaps?resourceVersionMatch=Exact"
    history += f"&resourceVersion={old['resourceVersion']}"
    control_plane.stop_apiserver()
    with pytest.raises(OSError):
        kube.list("ConfigMap")
    with socket.socket() as intruder, pytest.raises(OSError, match="in use"):
        intruder.bind(("127.0.0.1", control_plane.port))
    control_plane.compact()
    control_plane.restart_apiserver()
    assert kube.get("ConfigMap", "a")["metadata"]["uid"] == old["uid"]
    with pytest.raises(ApiError, match="410"):
        kube.request("GET", history)


def test_a_failed_start_shows_the_cause_and_leaves_nothing(tmp_path, monkeypatch):
    # Longer than a socket's address may be.
    deep = tmp_path / ("long" * 30)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    before = set(descendants(os.getpid()))
    with pytest.raises(TenureError, match=r"(?s)kube-apiserver exited.*unknown flag: --no-such-flag"):
        ControlPlane(apiserver_flags=["--no-such-flag"]).start()
    assert set(descendants(os.getpid())) <= before
    assert list(deep.iterdir()) == []
