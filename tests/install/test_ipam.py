"""`tenure manifests ipam`, installed and run under its own ServiceAccount, with the API server calling it."""

import base64
import socket
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tenure import Secret
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.kube.errors import ApiError
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.environments import free_ports
from tests.support.installed import Installed
from tests.support.objects import annotate, wait_for_reason, wait_until_gone

GROUP = "ipam.cluster.x-k8s.io"
POOL = "InClusterIPPool"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture(scope="module")
def installed(control_plane, tmp_path_factory):
    with Installed(control_plane, tmp_path_factory.mktemp("ipam"), "ipam") as installed:
        installed.start()
        eventually(lambda: refusal(installed.kube.apply, pool(addresses=["x"])).code == 422)
        yield installed
        assert installed.denials() == []


def pool(name="lan", kind=POOL, version="v1alpha2", **spec):
    spec = (
        {"addresses": ["10.0.0.10-10.0.0.19"], "prefix": 24, **spec}
        if (kind, version) == (POOL, "v1alpha2")
        else spec
    )
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": {"name": name}, "spec": spec}


def serve_a_claim(kube):
    spec = {"poolRef": {"apiGroup": GROUP, "kind": POOL, "name": "lan"}}
    kube.apply(
        pool(),
        {"apiVersion": f"{GROUP}/v1beta2", "kind": "IPAddressClaim", "metadata": {"name": "a"}, "spec": spec},
    )
    wait_for_reason(kube, IPAddressClaim, "a", "AddressAllocated")


def refusal(request, *arguments, **options):
    try:
        request(*arguments, **options)
    except ApiError as error:
        return error
    raise AssertionError("it was admitted")


def served_certificate(port):
    return ssl.get_server_certificate(("127.0.0.1", port))


def test_quickstart_is_served_and_deleted_with_the_derived_rbac_alone(installed, kube):
    kube.apply(Path(__file__).parents[2] / "examples/quickstart")
    wait_for_reason(kube, IPAddressClaim, "node-a-pods", "AddressAllocated")
    for name in ("node-a", "node-b"):
        wait_for_reason(kube, IPAddressClaim, name, "AddressAllocated")
    kube.delete(POOL, "lan"), kube.delete("GlobalInClusterPrefixPool", "pods")
    for claim in kube.list(IPAddressClaim):
        kube.delete(IPAddressClaim, claim["metadata"]["name"])
    for kind in (IPAddress, IPAddressClaim, POOL, "GlobalInClusterPrefixPool"):
        wait_until_gone(kube, kind)


@pytest.mark.parametrize(
    ("invalid", "field"),
    [
        (pool(gateway="fd00::1"), "spec.gateway"),
        (pool(kind="InClusterPrefixPool", prefixes=["10.0.0.0/8"]), "spec.prefixes[0]"),
        (
            pool(kind="InfobloxIPPool", version="v1alpha1", instance={"name": "a"}, subnets=[{"cidr": "x"}]),
            "spec.subnets[0].cidr",
        ),
        (pool(version="v1alpha1", start="10.0.0.9", end="10.0.0.1", prefix=24), "spec.addresses[0]"),
    ],
)
def test_invalid_pool_is_refused_with_the_field(installed, kube, invalid, field):
    error = refusal(kube.create, invalid)
    assert (error.code, field in str(error)) == (422, True)


def test_pool_can_neither_lose_an_address_in_use_nor_be_deleted_without_the_annotation(installed, kube):
    serve_a_claim(kube)
    for change in (
        {"addresses": ["10.0.0.11"]},
        {"gateway": "10.0.0.10"},
        {"excludedAddresses": ["10.0.0.8/30"]},
    ):
        error = refusal(kube.patch, POOL, "lan", {"spec": change})
        assert (error.code, "10.0.0.10" in str(error)) == (400, True)
    kube.patch(POOL, "lan", {"spec": {"addresses": ["10.0.0.10"]}})
    assert refusal(kube.delete, POOL, "lan").code == 400
    annotate(kube, POOL, "lan", {"clusterctl.cluster.x-k8s.io/delete-for-move": ""})
    kube.delete(POOL, "lan")


def test_pool_written_back_through_v1alpha1_keeps_its_exclusions(installed, kube):
    spec = kube.apply(pool(excludedAddresses=["10.0.0.10"], addressReuseGracePeriodSeconds=5))["spec"]
    eventually(lambda: kube.get(POOL, "lan").get("status"))
    path = f"/apis/{GROUP}/v1alpha1/namespaces/{kube.namespace}/inclusterippools/lan"
    old = kube.request("GET", path)
    assert old["spec"] == {"addresses": spec["addresses"], "prefix": 24}
    kube.request("PUT", path, old | {"spec": old["spec"] | {"gateway": "10.0.0.1"}})
    assert kube.get(POOL, "lan")["spec"] == spec | {"gateway": "10.0.0.1"}


@pytest.mark.parametrize(
    ("body", "status"), [(b"", 400), (b"[" * 100_000, 400), (b'{"request": 1}', 400), (b"\xff", 400)]
)
def test_malformed_request_is_refused(installed, body, status):
    with pytest.raises(urllib.error.HTTPError) as error:
        urllib.request.urlopen(
            f"https://127.0.0.1:{installed.port}/convert", body, context=ssl._create_unverified_context()
        )
    assert error.value.code == status


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"POST /convert HTTP/1.1\r\nHost: a\r\nContent-Length: 9000000000\r\n\r\n", b" 413 "),
        (b"nonsense\r\n\r\n", b" 400 "),
    ],
)
def test_oversized_or_broken_request_is_refused_on_its_head_alone(installed, head, status):
    with ssl._create_unverified_context().wrap_socket(
        socket.create_connection(("127.0.0.1", installed.port))
    ) as tls:
        tls.sendall(head)
        assert status in tls.recv(100)
    assert "Traceback" not in installed.replicas[0].log.read_text()


def test_replicas_share_a_certificate_and_renew_it_without_losing_the_api_servers_trust(installed, kube):
    port = free_ports(1)[0]
    installed.start(f"--webhook-port={port}", "--time-scale=0.1")
    first = served_certificate(installed.port)
    assert served_certificate(port) == first
    installed.kube.patch(
        Secret, "tenure-ipam-tls", {"data": {"tls.key": base64.b64encode(b"spoilt").decode()}}
    )
    renewed = eventually(lambda: (now := served_certificate(port)) != first and now)
    assert refusal(kube.create, pool(gateway="x")).code == 422
    eventually(lambda: served_certificate(installed.port) == renewed)
    assert installed.replicas.pop().stop() == 0


def test_deletion_finishes_while_the_webhook_is_down(installed, kube):
    serve_a_claim(kube)
    assert installed.replicas[0].stop() == 0
    without_webhooks = installed.start("--webhook-port=0")
    assert refusal(kube.create, pool("new")).code == 500
    kube.delete(POOL, "lan"), kube.delete(IPAddressClaim, "a")
    wait_until_gone(kube, POOL)
    without_webhooks.stop()
    # A new connection, so this is where the API server first meets the renewed certificate.
    installed.start()
    kube.create(pool("new"))


def test_pools_that_an_earlier_provider_stored_as_v1alpha1_are_migrated(installed, kube):
    kube.apply(pool())
    crd, versions = ("CustomResourceDefinition", f"inclusterippools.{GROUP}"), ["v1alpha1", "v1alpha2"]
    kube.patch(*crd, {"status": {"storedVersions": versions}}, status=True)
    replica = installed.start(
        f"--webhook-port={free_ports(1)[0]}", "--time-scale=0.2", "--leader-elect=false", "--selector=nothing"
    )
    eventually(lambda: kube.get(*crd)["status"]["storedVersions"] == ["v1alpha2"])
    replica.stop()
