import pytest

from tenure.runtime.probes import default_bind_address, parse_bind_address


@pytest.mark.parametrize(
    ("address", "parsed"),
    [("0", None), (":81", (None, 81)), ("127.0.0.1:81", ("127.0.0.1", 81)), ("[::1]:81", ("::1", 81))],
)
def test_addresses_are_spelled_as_for_controller_runtime(address, parsed):
    assert parse_bind_address(address) == parsed


@pytest.mark.parametrize("address", ["8080", "host", ":http", ":65536", ":-1"])
def test_anything_else_is_refused(address):
    with pytest.raises(ValueError, match="write HOST:PORT"):
        parse_bind_address(address)


def test_the_default_leaves_loopback_only_in_a_pod(monkeypatch):
    assert default_bind_address(8081) == "127.0.0.1:8081"
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert default_bind_address(8081) == ":8081"
