import contextlib
import http.client
import json
import os
import re
import signal
import socket

import psutil
import pytest

from tenure import ConfigMap, Meta
from tenure.kube.schema.crd import crd_for
from tenure.testing import eventually
from tests.support.command import tenure
from tests.support.gadgets import Gadget, gadget

WORKSHOP = "tests.support.workshop"
NO_PORTS = {"TENURE_METRICS_BIND_ADDRESS": "0", "TENURE_HEALTH_PROBE_BIND_ADDRESS": "0"}

pytestmark = pytest.mark.usefixtures("gadgets")


def refusal(kubeconfig, *flags):
    """The one line with which the command fails."""
    result = tenure("run", WORKSHOP, "--kubeconfig", kubeconfig, *flags, env=os.environ | NO_PORTS)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    return line


def test_an_unreachable_server_gives_one_line(proxy):
    proxy.go_down()
    assert (
        refusal(proxy.kubeconfig) == f"error: cannot reach the API server at {proxy.url}: connection refused"
    )


def test_a_bad_kubeconfig_gives_one_line(tmp_path):
    (file := tmp_path / "config").write_text("clusters:\n\t- name: a")
    assert refusal(file) == f"error: kubeconfig {file}:2: not valid YAML: indent with spaces, not tabs"


def test_a_wrong_token_gives_one_line(control_plane, tmp_path):
    assert "credentials are wrong" in refusal(control_plane.write_kubeconfig(tmp_path / "c", token="old"))


def test_missing_rights_give_one_line_that_says_what_to_grant(control_plane, kube, tmp_path):
    kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody"}})
    path = f"/api/v1/namespaces/{kube.namespace}/serviceaccounts/nobody/token"
    token = kube.request("POST", path, {"spec": {}})["status"]["token"]
    line = refusal(control_plane.write_kubeconfig(tmp_path / "c", token=token))
    assert f'"system:serviceaccount:{kube.namespace}:nobody" cannot list resource "gadgets"' in line
    assert line.endswith("Grant list and watch on gadgets.test.tenure.dev, configmaps")


def test_a_port_that_is_taken_gives_one_line(control_plane):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = refusal(control_plane.kubeconfig, "--metrics-bind-address", address)
    assert line.startswith(f"error: cannot serve /metrics on {address}: Address already in use; choose")


class Endpoints:
    """The probes and metrics of a process that was told to choose its own ports."""

    FLAGS = ("--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0")

    def __init__(self, process):
        def both_ports():
            sockets = psutil.Process(process.child.pid).net_connections()
            ports = [s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN]
            return len(ports) == 2 and ports

        self._ports = eventually(both_ports)

    def get(self, path):
        for port in self._ports:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("GET", path)
                if (reply := connection.getresponse()).status != 404:
                    return reply.status, reply.read().decode()
        return 404, ""


def test_it_is_ready_once_synced_and_stays_alive_through_an_outage(tenure_run, proxy, kube):
    kube.create(gadget(size=7))
    listing = proxy.hold("GET", "/configmaps$")
    process = tenure_run(WORKSHOP, "--kubeconfig", proxy.kubeconfig, *Endpoints.FLAGS, wait=False)
    endpoints = Endpoints(process)
    eventually(lambda: listing.hits and proxy.open_watches("/gadgets$"))
    assert (endpoints.get("/healthz")[0], endpoints.get("/readyz")[0], proxy.writes()) == (200, 503, [])

    listing.release()
    eventually(lambda: kube.get(Gadget, "a")["status"].get("address") == "shelf-7")
    success = 'controller_runtime_reconcile_total{controller="workshop",result="success"}'
    eventually(lambda: re.search(re.escape(success) + " [1-9]", endpoints.get("/metrics")[1]))

    proxy.go_down()
    eventually(lambda: "connection refused" in process.child.output())
    assert (endpoints.get("/healthz")[0], endpoints.get("/readyz")[0]) == (200, 200)
    kube.patch(Gadget, "a", {"spec": {"size": 8}})
    proxy.come_back()
    eventually(lambda: kube.get(ConfigMap, "a")["data"] == {"size": "8"})
    assert process.stop() == 0
    assert {json.loads(line)["level"] for line in process.child.output().splitlines()} <= {"info", "warning"}


def test_a_signal_lets_running_passes_end_and_starts_no_more(tenure_run, kube):
    process = tenure_run(WORKSHOP, *Endpoints.FLAGS)
    endpoints = Endpoints(process)
    kube.create(gadget("running", serial="slow"))
    eventually(lambda: kube.get(ConfigMap, "running"))
    process.child.send_signal(signal.SIGTERM)
    eventually(lambda: endpoints.get("/readyz")[0] == 503)
    assert endpoints.get("/healthz")[0] == 200
    kube.create(gadget("late"), ConfigMap(metadata=Meta(name="go-on")))
    assert process.child.wait(60) == 0
    assert kube.get(Gadget, "running")["status"]["address"] == "shelf-1"
    assert kube.get(ConfigMap, "late") is None


def test_a_second_signal_ends_even_a_blocked_process(tenure_run, kube):
    process = tenure_run(WORKSHOP)
    kube.create(gadget(serial="blocking"))
    eventually(lambda: "blocking the loop" in process.child.output())
    process.child.send_signal(signal.SIGINT)
    process.child.send_signal(signal.SIGTERM)
    assert process.child.wait(60) == 1


def test_it_is_not_ready_while_its_kind_is_served_only_at_an_unknown_version(tenure_run, kube, tmp_path):
    def serve(*versions):
        crd = crd_for(Gadget.__kind__)
        schema = {"openAPIV3Schema": {"type": "object"}}
        spec = crd["spec"] | {"group": "unready.tenure.dev"}
        spec["versions"] = [
            {"name": v, "served": True, "storage": v == "v0", "schema": schema} for v in versions
        ]
        kube.apply(crd | {"metadata": {"name": "gadgets.unready.tenure.dev"}, "spec": spec})

    (target := tmp_path / "unready.py").write_text(
        "from tenure import *\n"
        "@resource('unready.tenure.dev/v1', foreign=True)\nclass Gadget(Resource): ...\n"
        "@controller(Gadget)\nasync def gadgets(gadget, ctx): ..."
    )
    endpoints = Endpoints(tenure_run(str(target), *Endpoints.FLAGS))
    serve("v0")
    try:
        eventually(lambda: (endpoints.get("/healthz")[0], endpoints.get("/readyz")[0]) == (200, 503))
        serve("v0", "v1")
        eventually(lambda: endpoints.get("/readyz")[0] == 200)
    finally:
        kube.delete("CustomResourceDefinition", "gadgets.unready.tenure.dev")
