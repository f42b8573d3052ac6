"""The few WAPI requests that the provider makes, and the one way in which it connects."""

from __future__ import annotations

import base64
import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from tenure import Failure, HttpClient, HttpError, Resource, Secret, TenureError
from tenure.controllers.ipam.infoblox.models import InfobloxInstance
from tenure.controllers.ipam.infoblox.session import GridClient, session_for
from tenure.controllers.ipam.subnets import Subnet
from tenure.controllers.ipam.tls import tls_for

K = TypeVar("K", bound=Resource)
Entry = Mapping[str, Any]

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_HOST_FIELDS = {"_return_fields": "ipv4addrs,ipv6addrs,name,view,configure_for_dns,comment"}
# The grid refuses the read-only fields that it sends itself, and newer versions add more of them.
_WRITABLE = frozenset(
    (
        "_ref",
        "ipv4addr",
        "ipv6addr",
        "mac",
        "duid",
        "configure_for_dhcp",
        "address_type",
        "ipv6prefix",
        "ipv6prefix_bits",
    )
)


class Host(msgspec.Struct, frozen=True):
    """A host record. Its entries are kept as read, because a change must send them all back."""

    ref: str = msgspec.field(name="_ref")
    name: str
    view: str = ""
    configure_for_dns: bool = True
    comment: str = ""
    ipv4addrs: Sequence[Entry] = ()
    ipv6addrs: Sequence[Entry] = ()

    @property
    def entries(self) -> dict[str, Entry]:
        """By address."""
        entries = (*self.ipv4addrs, *self.ipv6addrs)
        return {address: e for e in entries if (address := e.get("ipv4addr") or e.get("ipv6addr"))}

    @property
    def prefixes(self) -> list[Entry]:
        """The IPv6 entries that delegate a prefix and have no address. They are never ours."""
        return [entry for entry in self.ipv6addrs if not entry.get("ipv6addr")]


class _HostPage(msgspec.Struct, frozen=True):
    result: list[Host]
    next_page_id: str = ""


class Wapi:
    def __init__(self, api: HttpClient) -> None:
        self._api = api

    async def exists(self, kind: str, **fields: str) -> bool:
        return bool(await self._search(kind, list[Entry], fields))

    async def has_network(self, subnet: Subnet, view: str) -> bool:
        return await self.exists(_network_kind(subnet), network=subnet.cidr, network_view=view)

    async def is_unused(self, address: str, view: str) -> bool | None:
        """None if the grid does not show the address, as when the view or a permission is missing."""
        query = {"ip_address": address, "network_view": view, "_return_fields": "status"}
        found = await self._search(f"{_family(address)}address", list[Entry], query)
        return all(entry.get("status") == "UNUSED" for entry in found) if found else None

    async def hosts_named(self, name: str, view: str | None) -> list[Host]:
        """A view of None means every network view."""
        query = {"name": name.lower(), **_in(view), **_HOST_FIELDS}
        return await self._search("record:host", list[Host], query)

    async def hosts_at(self, address: str, view: str | None) -> list[Host]:
        query = {f"{_family(address)}addr": address, **_in(view), **_HOST_FIELDS}
        return await self._search("record:host", list[Host], query)

    async def hosts_commented(self, pattern: str) -> list[Host]:
        """In every network view, and any number of them."""
        paging = {"_paging": "1", "_return_as_object": "1", "_max_results": "500", "_proxy_search": "GM"}
        query, hosts = {"comment~": pattern, **paging, **_HOST_FIELDS}, []
        while True:
            page = await self._api.request("GET", "record:host", _HostPage, query=query)
            hosts += page.result
            if not page.next_page_id:
                return hosts
            query = {"_page_id": page.next_page_id}

    async def read(self, ref: str) -> Host:
        return await self._api.request("GET", ref, Host, query=_HOST_FIELDS)

    async def create(self, fields: Entry) -> str:
        return _done(await self._api.request("POST", "record:host", str, body=fields))

    async def change(self, host: Host, fields: Entry) -> str:
        return _done(await self._api.request("PUT", host.ref, str, body=fields))

    async def delete(self, host: Host) -> None:
        _done(await self._api.request("DELETE", host.ref, str))

    async def _search(self, kind: str, reply: type[list[Any]], query: Mapping[str, str]) -> list[Any]:
        try:
            # A member other than the grid master may not have the newest records yet.
            return await self._api.request("GET", kind, reply, query={**query, "_proxy_search": "GM"})
        except HttpError as error:
            if _field(error.body, "code") == "Client.Ibap.Data.NotFound":  # No view has that name now.
                return []
            raise


def _in(view: str | None) -> dict[str, str]:
    return {} if view is None else {"network_view": view}


def _done(reply: str) -> str:
    """The reference that a write returns, unless the write was only queued."""
    if not reply.startswith("record:host/"):
        # Permanent, because every retry would queue the same change again.
        raise Failure(
            "ChangeQueued",
            f"the grid answered a write with a {reply.partition('/')[0][:40]} instead of the host record, so "
            "it may only have queued it; exempt the user's admin group from approval workflows",
            permanent=True,
        )
    return reply


def fixed_entry(address: str) -> Entry:
    return {f"{_family(address)}addr": address, "configure_for_dhcp": False}


def next_entry(subnet: Subnet, view: str, exclude: Sequence[str]) -> Entry:
    """An entry for which the grid chooses the address."""
    choice: object = f"func:nextavailableip:{subnet.cidr},{view}"
    if exclude:
        choice = {
            "_object_function": "next_available_ip",
            "_object": _network_kind(subnet),
            "_object_parameters": {"network": subnet.cidr, "network_view": view},
            "_parameters": {"exclude": exclude},
            "_result_field": "ips",
        }
    return {f"{_family(subnet.cidr)}addr": choice, "configure_for_dhcp": False}


def address_lists(host: Host | None, entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The fields that give a record exactly these addresses, and keep its prefixes."""
    kept = [*entries, *(host.prefixes if host else ())]
    writable = [{key: value for key, value in entry.items() if key in _WRITABLE} for entry in kept]
    return {
        "ipv4addrs": [entry for entry in writable if "ipv4addr" in entry],
        "ipv6addrs": [entry for entry in writable if "ipv4addr" not in entry],
    }


def is_full(error: HttpError) -> bool:
    # The code differs between releases.
    return error.status == 400 and "Cannot find 1 available IP address" in _field(error.body, "text")


class Reader(Protocol):
    async def need(self, model: type[K], name: str, *, namespace: str | None = None, reason: str) -> K: ...


async def get_instance(reader: Reader, name: str) -> InfobloxInstance:
    instance = await reader.need(InfobloxInstance, name, reason="AuthenticationFailed")
    if problems := [str(problem) for problem in instance.problems() if not problem.warning]:
        raise Failure("AuthenticationFailed", f"{instance.ref} is invalid: {'; '.join(problems)}")
    return instance


@contextlib.asynccontextmanager
async def connect(reader: Reader, instance: InfobloxInstance) -> AsyncIterator[Wapi]:
    spec, namespace = instance.spec, own_namespace()
    name = spec.credentials_secret_ref.name
    secret = await reader.need(Secret, name, namespace=namespace, reason="AuthenticationFailed")
    with _unusable(instance):
        username, password, certificate, key = (
            secret.text(key, "") for key in ("username", "password", "clientCert", "clientKey")
        )
        login = base64.b64encode(f"{username}:{password}".encode()).decode() if username and password else ""
        identity = f"{certificate}\n{key}\n".encode() if certificate and key else None
        if not (login or identity):
            raise TenureError(f"{secret.ref} needs username and password, or clientCert and clientKey")
        insecure = spec.disable_tls_verification
        tls = tls_for(None if insecure else _authority(spec.custom_ca_path), identity, insecure=insecure)
    async with GridClient(
        f"https://{spec.endpoint}/wapi/v{spec.wapi_version}",
        session_for(spec.endpoint, login, tls),
        name=f"Infoblox at {spec.endpoint}",
        tls=tls,
        explain=_explain,
        secrets=[password],
    ) as api:
        yield Wapi(api)


def own_namespace() -> str:
    """Where the instances' Secrets are."""
    if named := os.environ.get("NAMESPACE"):
        return named
    return _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.is_file() else "default"


@contextlib.contextmanager
def _unusable(instance: InfobloxInstance) -> Iterator[None]:
    try:
        yield
    except (TenureError, OSError) as error:
        raise Failure("AuthenticationFailed", f"cannot use {instance.ref}") from error


def _authority(path: str) -> bytes | None:
    if path and not Path(path).is_file():
        raise TenureError(f"its customCAPath {path} is not a file in the controller's container")
    return Path(path).read_bytes() if path else None


def _explain(body: object) -> str:
    text, code = _field(body, "text") or _field(body, "Error"), _field(body, "code")
    return f"{text} ({code})" if code else text or str(body)


def _field(body: object, name: str) -> str:
    return str(body.get(name, "")) if isinstance(body, dict) else ""


def _family(text: str) -> str:
    return "ipv6" if ":" in text else "ipv4"


def _network_kind(subnet: Subnet) -> str:
    return "ipv6network" if ":" in subnet.cidr else "network"
