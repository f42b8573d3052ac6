"""Which proxy the environment asks for."""

from __future__ import annotations

import ipaddress
import os
import urllib.request

from yarl import URL

from tenure.kube.errors import TenureError

PROXY_SCHEMES = ("http", "https", "socks5")


def is_loopback(host: str) -> bool:
    return host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")


def environment_proxy(server: URL) -> URL | None:
    """HTTPS_PROXY or HTTP_PROXY, unless the server is on loopback or in NO_PROXY."""
    name, host = f"{server.scheme.upper()}_PROXY", server.host or ""
    proxy, exempt = _variable(name), _variable("NO_PROXY")
    if not proxy or is_loopback(host):
        return None
    # As in Go, an entry may be a network, `*` or `*.domain`. urllib knows none of these in a list.
    entries = [entry.strip() for entry in exempt.split(",")]
    if any(entry == "*" or _within(host, entry) for entry in entries):
        return None
    exempt = ",".join(entry.removeprefix("*") for entry in entries)
    if urllib.request.proxy_bypass_environment(f"{host}:{server.port}", {"no": exempt}):  # type: ignore[attr-defined]
        return None
    try:
        url = URL(proxy if "://" in proxy else f"http://{proxy}")
    except ValueError:
        url = URL()
    if url.scheme not in PROXY_SCHEMES or not url.host:
        raise TenureError(f"{name} must be an http://, https:// or socks5:// URL")
    return url


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
