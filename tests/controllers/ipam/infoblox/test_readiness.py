"""The Ready conditions of instances and pools, and the connection settings behind them."""

from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.kube.auth.certificates import Authority

LAN = "192.0.2.0/24"


def instance_is(bench, reason, *words):
    return bench.condition(InfobloxInstance, bench.backend.name, reason, *words)


def test_instance_and_pool_name_what_the_grid_lacks(bench, infoblox):
    infoblox.apply_login()
    infoblox.apply_instance(defaultNetworkView="lab", defaultDNSView="inside")
    infoblox.apply_pool("pool", [{"cidr": LAN}], dnsZone="example.com")
    bench.start(time_scale=0.01)
    instance_is(bench, "NetworkViewNotFound", "lab")
    bench.pool_is("NetworkViewNotFound", "lab")
    assert bench.object(InfobloxIPPool, "pool")["spec"]["networkView"] == "lab"
    infoblox.grid.add_network("198.51.100.0/24", "lab")
    instance_is(bench, "DNSViewNotFound", "inside")
    bench.pool_is("DNSViewNotFound", "inside")
    infoblox.grid.dns_views["inside"] = "lab"
    assert instance_is(bench, "ConfigurationValid")["status"] == "True"
    bench.pool_is("NetworkNotFound", LAN)
    infoblox.grid.add_network(LAN, "lab")
    assert bench.pool_is("Ready")["status"] == "True"
    assert "finalizers" not in bench.object(InfobloxInstance, infoblox.name)["metadata"]


def test_unusable_authority_stops_every_request_and_never_weakens_tls(bench, infoblox, tmp_path):
    bench.serve()
    bench.stop()
    bench.faults.requests.clear()
    (tmp_path / "empty").touch()
    (tmp_path / "another").write_bytes(Authority("another").certificate)
    infoblox.apply_instance(customCAPath=str(tmp_path / "missing"))
    bench.start()
    for path, cause in [
        ("missing", "is not a file"),
        ("another", "not trusted"),
        ("empty", "not a PEM"),
        ("", "not trusted"),
    ]:
        infoblox.apply_instance(customCAPath=path and str(tmp_path / path))
        assert instance_is(bench, None, cause)["status"] == bench.pool_is(None, cause)["status"] == "False"
    assert bench.faults.requests == []
    infoblox.apply_instance(customCAPath="", disableTLSVerification=True)
    bench.pool_is("Ready")


def test_client_certificate_logs_in_and_a_broken_one_is_reported(bench, infoblox):
    bench.serve()
    certificate, key = infoblox.wapi.authority.issue("tenure")
    for data, cause in [
        ({"username": "admin", "clientCert": certificate}, "needs username and password"),
        ({"username": "admin", "password": infoblox.secret, "clientCert": "x", "clientKey": key}, "PEM pair"),
        ({"username": "admin", "password": b"\xff"}, "not UTF-8"),
        ({"username": "admin", "password": "not-the-password"}, "401"),
    ]:
        infoblox.apply_secret(**data)
        instance_is(bench, "AuthenticationFailed", cause)
        bench.pool_is("AuthenticationFailed", cause)
    infoblox.apply_secret(clientCert=certificate.replace(b"\n", b"\r\n"), clientKey=key)
    assert bench.allocate("a")
    infoblox.apply_secret(username="\ufeffadmin\r\n", password=f"{infoblox.secret}\n")
    bench.release("a")
    assert infoblox.grid.hosts == {}
