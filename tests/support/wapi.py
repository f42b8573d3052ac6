"""A simulated Infoblox grid: the part of the WAPI that deals in views, networks and host records.

It is as strict as a grid where that is documented, and no stricter: like a grid, it lets two host records
hold one address.
"""

import base64
import contextlib
import functools
import ipaddress
import itertools
import json
import re
import secrets
import ssl
import threading
from urllib.parse import quote

from aiohttp import web

from tenure.kube.auth.certificates import Authority
from tenure.testing.faults import Faults

VERSION = "2.12"

_DEFAULT_FIELDS = {
    "networkview": {"name", "comment", "is_default"},
    "view": {"name", "comment", "is_default"},
    "network": {"network", "network_view", "comment"},
    "ipv6network": {"network", "network_view", "comment"},
    "ipv4address": {"ip_address", "network_view", "status", "names"},
    "ipv6address": {"ip_address", "network_view", "status", "names"},
    "record:host": {"name", "view", "ipv4addrs", "ipv6addrs"},
}
_HOST_FIELDS = {
    "name",
    "view",
    "ipv4addrs",
    "ipv6addrs",
    "comment",
    "aliases",
    "extattrs",
    "configure_for_dns",
}
_OTHER_FIELDS = {"view": {"network_view"}, "record:host": _HOST_FIELDS | {"zone", "network_view"}}
_SEARCHABLE = {"name", "view", "network", "network_view", "ip_address", "ipv4addr", "ipv6addr", "comment~"}
_READ_ONLY = {"host", "uuid"}  # The uuid is sent from WAPI 2.14 on.
_PAGE = 2  # Far less than a grid's, so that a few records make several pages.
_ENTRY_FIELDS = {
    4: {"_ref", "ipv4addr", "mac", "configure_for_dhcp"},
    6: {"_ref", "ipv6addr", "duid", "configure_for_dhcp", "ipv6prefix", "ipv6prefix_bits"},
}


class WapiError(Exception):
    def __init__(self, code, text, status=400):
        self.reply = web.json_response(
            {"Error": f"AdmConError: {text}", "code": f"Client.Ibap.{code}", "text": text}, status=status
        )


def _locked(method):
    @functools.wraps(method)
    def call(self, *args, **kwargs):
        with self.lock:
            return method(self, *args, **kwargs)

    return call


class Grid:
    """The grid's data. Tests read and change it directly, as an administrator would."""

    def __init__(self):
        self.network_views = {"default"}
        self.dns_views = {"default": "default"}  # to its network view
        self.zones = set()  # of (DNS view, name)
        self.networks = set()  # of (network view, network)
        self.hosts = {}  # by the opaque part of the reference
        self.lock = threading.RLock()
        self._serial = itertools.count()

    @_locked
    def add_network(self, cidr, view="default"):
        self.network_views.add(view)
        self.dns_views.setdefault("default" if view == "default" else f"default.{view}", view)
        self.networks.add((view, ipaddress.ip_network(cidr)))

    @_locked
    def rename_view(self, old, new):
        self.network_views = self.network_views - {old} | {new}
        self.networks = {(new if view == old else view, network) for view, network in self.networks}
        for host in self.hosts.values():
            host["network_view"] = new if host["network_view"] == old else host["network_view"]

    @_locked
    def add_host(self, name, *addresses, **fields):
        body = {"name": name, "configure_for_dns": False, "ipv4addrs": [], "ipv6addrs": [], **fields}
        for address in addresses:
            key = "ipv6addr" if ":" in address else "ipv4addr"
            body[f"{key}s"].append({key: address})
        return self.create(body)

    @_locked
    def host(self, name):
        return next((host for host in self.hosts.values() if host["name"] == name), None)

    @_locked
    def addresses(self, view=None):
        """Every address on a host record, with repeats."""
        hosts = (host for host in self.hosts.values() if view in (None, host["network_view"]))
        return sorted(address for host in hosts for address in addresses_of(host))

    @_locked
    def remove_address(self, address):
        for key, host in list(self.hosts.items()):
            for field in ("ipv4addr", "ipv6addr"):
                host[f"{field}s"] = [entry for entry in host[f"{field}s"] if entry.get(field) != address]
            if not addresses_of(host):
                del self.hosts[key]

    def search(self, kind, query):
        for key in query:
            if key.removesuffix(":") not in _SEARCHABLE:
                raise WapiError("Proto", f"Field is not searchable: {key}")
        if query.get("network_view", "default") not in self.network_views:
            raise WapiError("Data.NotFound", f"View {query['network_view']} not found", 404)
        return [found for found in self._all(kind, query) if all(_matches(found, *q) for q in query.items())]

    def _all(self, kind, query):
        if kind == "record:host":
            return list(self.hosts.values())
        if kind == "networkview":
            objects = [{"name": name} for name in self.network_views]
        elif kind == "view":
            objects = [{"name": name, "network_view": view} for name, view in self.dns_views.items()]
        elif kind.endswith("network"):
            version = 6 if kind == "ipv6network" else 4
            objects = [
                {"network": str(n), "network_view": v} for v, n in self.networks if n.version == version
            ]
        else:
            address, view = query["ip_address"], query.get("network_view", "default")
            if not any(v == view and ipaddress.ip_address(address) in n for v, n in self.networks):
                raise WapiError("Data", "A network was not found for this address.")
            holders = [
                h for h in self.hosts.values() if h["network_view"] == view and address in addresses_of(h)
            ]
            status, names = "USED" if holders else "UNUSED", [host["name"] for host in holders]
            objects = [{"ip_address": address, "network_view": view, "status": status, "names": names}]
        return [
            {"_ref": f"{kind}/{_opaque(found)}:{next(iter(found.values()))}", **found} for found in objects
        ]

    def read(self, ref):
        host = self.hosts.get(ref.removeprefix("record:host/").partition(":")[0])
        if host is None:
            raise WapiError("Data.NotFound", f"Reference {ref} not found", 404)
        return host

    def create(self, body):
        _check_fields(body, _HOST_FIELDS | {"network_view"})
        if "name" not in body:
            raise WapiError("Proto", "field for create missing: name")
        in_dns = body.get("configure_for_dns", True)
        view = body.get("view", "default") if in_dns else " "
        if in_dns and view not in self.dns_views:
            raise WapiError("Data.NotFound", f"View {view} not found", 404)
        defaults = {"comment": "", "aliases": [], "extattrs": {}, "ipv4addrs": [], "ipv6addrs": []}
        defaults |= {"configure_for_dns": True, "network_view": self.dns_views.get(view, "default")}
        return self._store(_opaque(next(self._serial)), {**defaults, **body, "view": view})

    def change(self, ref, body):
        _check_fields(body, _HOST_FIELDS | {"_ref"})
        host = self.read(ref)
        kept = {
            field: [{k: v for k, v in entry.items() if k not in _READ_ONLY} for entry in host[field]]
            for field in ("ipv4addrs", "ipv6addrs")
        }
        return self._store(host["key"], {**host, **kept, **body})

    def delete(self, ref):
        return self.hosts.pop(self.read(ref)["key"])

    def _store(self, key, host):
        name = host["name"] = host["name"].lower()
        if len(host["comment"]) > 256:
            raise WapiError("Proto", "Invalid value for comment: it exceeds 256 characters")
        if host["extattrs"]:
            raise WapiError("Proto", f"Bad extensible attribute name '{next(iter(host['extattrs']))}'")
        if host["network_view"] not in self.network_views:
            raise WapiError("Data.NotFound", f"View {host['network_view']} not found", 404)
        zones = [
            zone for view, zone in self.zones if view == host["view"] and f".{name}".endswith(f".{zone}")
        ]
        if host["configure_for_dns"] and not zones:
            raise WapiError("Data.Conflict", "The action is not allowed. A parent was not found.")
        place = ("name", "view", "network_view")
        if any(k != key and all(h[f] == host[f] for f in place) for k, h in self.hosts.items()):
            raise WapiError("Data.Conflict", f"The record '{name}' already exists.")

        others = [h for k, h in self.hosts.items() if k != key and h["network_view"] == host["network_view"]]
        taken = {address for other in others for address in addresses_of(other)}
        taken |= set(addresses_of(self.hosts[key])) if key in self.hosts else set()
        suffix = f"{quote(name)}/{quote(host['view'])}"
        for version in (4, 6):
            field, entries = f"ipv{version}addr", []
            if not isinstance(host[f"{field}s"], list):
                raise WapiError("Proto", f"List value expected for field: {field}s")
            for entry in host[f"{field}s"]:
                _check_fields(entry, _ENTRY_FIELDS[version])
                if field not in entry and "ipv6prefix" in entry:
                    entries.append(entry | {"host": name})
                    continue
                address = self._resolve(entry[field], version, taken)
                taken.add(address)
                ref = f"record:host_{field}/{_opaque(address)}:{quote(address)}/{suffix}"
                entries.append(
                    {"configure_for_dhcp": False, **entry, field: address, "host": name, "_ref": ref}
                    | {"uuid": secrets.token_hex(16)}
                )
            host[f"{field}s"] = entries
        if not (host["ipv4addrs"] or host["ipv6addrs"]):
            raise WapiError("Data", "A host record needs at least one IP address.")
        host |= {"key": key, "_ref": f"record:host/{key}:{suffix}", "zone": max(zones, key=len, default=" ")}
        self.hosts[key] = host
        return host

    def _resolve(self, value, version, taken):
        """An address as given, or the result of either spelling of the next-available function."""
        if isinstance(value, dict):
            kind = "ipv6network" if version == 6 else "network"
            if (value["_object_function"], value["_object"], value["_result_field"]) != (
                "next_available_ip",
                kind,
                "ips",
            ):
                raise WapiError("Proto", f"Invalid function call: {value}")
            cidr, view = (
                value["_object_parameters"]["network"],
                value["_object_parameters"].get("network_view"),
            )
            taken = taken | set(value.get("_parameters", {}).get("exclude", ()))
        elif value.startswith("func:nextavailableip:"):
            cidr, _, view = value.removeprefix("func:nextavailableip:").partition(",")
        else:
            with contextlib.suppress(ValueError):
                if (address := ipaddress.ip_address(value)).version == version:
                    return str(address)
            raise WapiError("Proto", f'Invalid value for ipv{version}addr: "{value}"')
        network = ipaddress.ip_network(cidr)
        if (view or "default", network) not in self.networks or network.version != version:
            raise WapiError("Data", f"Cannot find network {cidr} in network view {view}")
        free = next((str(address) for address in network.hosts() if str(address) not in taken), None)
        if free is None:
            raise WapiError("Data", "Cannot find 1 available IP address(es) in this network")
        return free


class Wapi:
    """Serves a grid over TLS. It accepts its password, or a client certificate from its authority."""

    def __init__(self, folder):
        self.grid = Grid()
        self.faults = Faults()
        self.username, self.password = "admin", secrets.token_hex(12)
        self.authority = Authority("grid")
        self.ca_path = folder / "grid-ca.pem"
        self.ca_path.write_bytes(self.authority.certificate)
        self.port = None
        self.logins = 0
        """How many requests came with a password, right or wrong."""
        self.sessions = set()
        self.queued = None
        """Set it to a list to have writes queued there, as by an approval workflow."""
        self._pages = {}
        self._tls = server_context(self.authority, folder)
        self._tls.verify_mode = ssl.CERT_OPTIONAL
        self._tls.load_verify_locations(self.ca_path)

    @contextlib.contextmanager
    def running(self):
        with self.faults.serve(self._handle, self._tls) as self.port:
            yield self

    async def _handle(self, request):
        basic = "Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        self.logins += "Authorization" in request.headers
        cookie = request.headers.get("Cookie")
        logs_in = request.headers.get("Authorization") == basic or request.get_extra_info("peercert")
        if not (cookie in self.sessions or logs_in):
            page = "<html><head><title>401 Authorization Required</title></head><body>Log in.</body></html>"
            return web.Response(status=401, text=page, content_type="text/html")
        data = await request.read()
        try:
            with self.grid.lock:
                reply = self._answer(request, data)
        except WapiError as error:
            reply = error.reply
        if cookie not in self.sessions:
            self.sessions.add(cookie := f'ibapauth="client=API,user=admin,{secrets.token_hex(8)}"')
            reply.headers["Set-Cookie"] = f"{cookie}; httponly; Path=/; secure"
        return reply

    def _page(self, shown):
        page = {"result": shown[:_PAGE]}
        if shown[_PAGE:]:
            page["next_page_id"] = secrets.token_hex(8)
            self._pages[page["next_page_id"]] = shown[_PAGE:]
        return web.json_response(page)

    def _answer(self, request, data):
        if not request.path.startswith(f"/wapi/v{VERSION}/"):
            raise WapiError("Proto", "Unknown WAPI version")
        path = request.path.removeprefix(f"/wapi/v{VERSION}/")
        kind, is_ref = path.partition("/")[0], "/" in path
        if kind not in _DEFAULT_FIELDS:
            raise WapiError("Proto", f"Unknown object type ({kind})")
        if data and request.content_type != "application/json":
            raise WapiError("Proto", "Unknown argument/field in the form data")
        asked = _names(request, "_return_fields")
        fields = (asked or _DEFAULT_FIELDS[kind]) | _names(request, "_return_fields+")
        _check_fields(fields, _DEFAULT_FIELDS[kind] | _OTHER_FIELDS.get(kind, set()) | {"extattrs"})

        match request.method, is_ref, kind:
            case "GET", False, _ if "_page_id" in request.query:
                return self._page(self._pages.pop(request.query["_page_id"]))
            case "GET", False, _:
                query = {key: value for key, value in request.query.items() if not key.startswith("_")}
                shown = [_show(found, fields) for found in self.grid.search(kind, query)]
                return self._page(shown) if "_paging" in request.query else web.json_response(shown)
            case "GET", True, "record:host":
                return web.json_response(_show(self.grid.read(path), fields))
            case _ if self.queued is not None:
                self.queued.append(request.method)
                return web.json_response(f"scheduledtask/{_opaque(len(self.queued))}:PENDING", status=201)
            case "POST", False, "record:host":
                status, host = 201, self.grid.create(json.loads(data))
            case "PUT", True, "record:host":
                status, host = 200, self.grid.change(path, json.loads(data))
            case "DELETE", True, "record:host":
                status, host = 200, self.grid.delete(path)
            case _:
                raise WapiError("Proto", f"Operation {request.method} not allowed for {kind}")
        wants_object = asked or "_return_fields+" in request.query
        return web.json_response(_show(host, fields) if wants_object else host["_ref"], status=status)


def server_context(authority, folder):
    """TLS for a server on loopback."""
    path = folder / f"server-{secrets.token_hex(4)}.pem"
    path.write_bytes(b"".join(authority.issue("server", hosts=["127.0.0.1"])))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def addresses_of(host):
    return [
        entry[field] for field in ("ipv4addr", "ipv6addr") for entry in host[f"{field}s"] if field in entry
    ]


def _matches(found, key, value):
    if key in ("ipv4addr", "ipv6addr"):
        return value in addresses_of(found)
    if key.endswith("~"):
        return re.search(value, found.get(key[:-1], "")) is not None
    if key.endswith(":"):
        return found.get(key[:-1], "").lower() == value.lower()
    return found.get(key) == value


def _names(request, parameter):
    return {name for value in request.query.getall(parameter, ()) for name in value.split(",") if name}


def _show(found, fields):
    """A grid leaves out empty texts and lists."""
    return {key: value for key, value in found.items() if key in {"_ref", *fields} and value not in ("", [])}


def _check_fields(given, allowed):
    if unknown := set(given) - allowed:
        raise WapiError("Proto", f"Field is not writable or unknown: {min(unknown)}")


def _opaque(value):
    return base64.b32encode(f"dns${value}".encode()).decode().rstrip("=")
