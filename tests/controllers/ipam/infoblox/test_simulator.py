"""The WAPI simulator, driven by Infoblox's own client."""

import pytest
from infoblox_client import connector, exceptions, objects

from tests.support.wapi import VERSION, Wapi


@pytest.fixture
def wapi(tmp_path):
    with Wapi(tmp_path).running() as wapi:
        wapi.grid.add_network("192.0.2.0/30")
        wapi.grid.add_network("2001:db8::/64")
        wapi.grid.add_network("192.0.2.0/24", "lab")
        wapi.grid.zones.add(("default", "example.com"))
        yield wapi


def connect(wapi, **login):
    login = login or {"username": wapi.username, "password": wapi.password}
    grid = connector.Connector({"host": f"127.0.0.1:{wapi.port}", "wapi_version": VERSION, **login})
    grid.session.verify = str(wapi.ca_path)
    grid.session.trust_env = False
    return grid


def next_ip(cidr, view="default"):
    allocation = objects.IPAllocation.next_available_ip_from_cidr(view, cidr)
    return objects.IP.create(ip=allocation, mac="02:00:00:00:00:01")


def create(grid, name, ip, **fields):
    return objects.HostRecord.create(grid, name=name, ip=ip, check_if_exists=False, **fields)


def test_views_and_networks_are_found_by_name(wapi):
    grid = connect(wapi)
    assert objects.NetworkView.search(grid, name="lab").name == "lab"
    assert objects.NetworkView.search(grid, name="nosuch") is None
    assert (
        objects.DNSView.search(grid, name="default.lab", return_fields=["network_view"]).network_view == "lab"
    )
    assert objects.Network.search(grid, cidr="192.0.2.0/24", network_view="lab").cidr == "192.0.2.0/24"
    assert objects.Network.search(grid, cidr="192.0.2.0/24", network_view="default") is None
    assert objects.Network.search(grid, cidr="2001:db8::/64", network_view="default").cidr == "2001:db8::/64"


def test_host_record_is_created_found_changed_and_deleted(wapi):
    grid = connect(wapi)
    assert (
        create(grid, "a.example.com", next_ip("192.0.2.0/30"), view="default").ipv4addrs[0].ip == "192.0.2.1"
    )

    host = objects.HostRecordV4.search(grid, name="a.example.com")
    host.ipv4addrs = [*host.ipv4addrs, next_ip("192.0.2.0/30")]
    host.comment = "two now"
    host.update()
    assert wapi.grid.addresses() == ["192.0.2.1", "192.0.2.2"]
    assert wapi.grid.host("a.example.com")["comment"] == "two now"

    objects.HostRecord.search(grid, ip="192.0.2.2").delete()
    assert wapi.grid.hosts == {}


def test_ipv6_and_network_views_have_addresses_of_their_own(wapi):
    grid = connect(wapi)
    assert create(grid, "a.example.com", next_ip("2001:db8::/64")).ipv6addrs[0].ip == "2001:db8::1"
    create(grid, "b.example.com", next_ip("192.0.2.0/30"))
    create(grid, "b", next_ip("192.0.2.0/24", "lab"), configure_for_dns=False, network_view="lab")
    assert wapi.grid.addresses("lab") == ["192.0.2.1"]
    assert objects.IPv4Address.search(grid, ip_address="192.0.2.1", return_fields=["status"]).status == "USED"
    assert (
        objects.IPv4Address.search(grid, ip_address="192.0.2.2", return_fields=["status"]).status == "UNUSED"
    )


def test_refusals_become_the_clients_own_exceptions(wapi):
    grid = connect(wapi)
    first = create(grid, "a.example.com", next_ip("192.0.2.0/30"))
    with pytest.raises(exceptions.InfobloxCannotCreateObject, match="already exists"):
        create(grid, "a.example.com", next_ip("192.0.2.0/30"))
    with pytest.raises(exceptions.InfobloxCannotCreateObject, match="parent was not found"):
        create(grid, "a.example.org", next_ip("192.0.2.0/30"))
    create(grid, "b.example.com", next_ip("192.0.2.0/30"))
    with pytest.raises(exceptions.InfobloxCannotCreateObject, match="Cannot find 1 available IP"):
        create(grid, "c.example.com", next_ip("192.0.2.0/30"))
    with pytest.raises(exceptions.InfobloxCannotUpdateObject, match="zone"):
        grid.update_object(first.ref, {"zone": "example.com"})
    grid.delete_object(first.ref)
    with pytest.raises(exceptions.InfobloxCannotDeleteObject, match="NotFound"):
        grid.delete_object(first.ref)


def test_wrong_password_is_refused(wapi):
    with pytest.raises(exceptions.InfobloxBadWAPICredential):
        connect(wapi, username="admin", password="wrong").get_object("networkview")


def test_client_certificate_logs_in(wapi, tmp_path):
    certificate, key = tmp_path / "client.crt", tmp_path / "client.key"
    for path, pem in zip((certificate, key), wapi.authority.issue("client"), strict=True):
        path.write_bytes(pem)
    grid = connect(wapi, cert=str(certificate), key=str(key))
    assert {view["name"] for view in grid.get_object("networkview")} == {"default", "lab"}
