import pytest
from yarl import URL

from tenure.kube.http.proxies import environment_proxy


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        ("api.example.invalid", True),
        ("10.97.0.1", True),
        ("10.96.0.1", False),
        ("api.corp.invalid", False),
        ("127.0.0.1", False),
        ("[::1]", False),
    ],
)
def test_no_proxy_takes_domains_and_networks_and_loopback_is_always_direct(monkeypatch, host, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.invalid, 10.96.0.0/16")
    assert environment_proxy(URL(f"https://{host}")) == (
        URL("http://proxy.invalid:3128") if proxied else None
    )


@pytest.mark.parametrize(
    ("exempt", "proxied"),
    [("*.eks.invalid", False), ("localhost,*", False), ("*", False), ("*.gke.invalid", True)],
)
def test_no_proxy_takes_wildcards_as_kubectl_does(monkeypatch, exempt, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert bool(environment_proxy(URL("https://a.eks.invalid"))) is proxied
