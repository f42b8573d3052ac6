"""Reading a tenant's clouds.yaml. Only the keys named here are used, and no message quotes a value."""

from __future__ import annotations

import codecs
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from tenure import TenureError, read_yaml

MAX_BYTES = 256 * 1024

Method = Literal["password", "applicationcredential", "token"]

_METHODS: tuple[Method, ...] = ("password", "applicationcredential", "token")
_USER = ("username", "user_id", "user_domain_name", "user_domain_id")
_PROJECT = ("project_name", "project_id", "project_domain_name", "project_domain_id")
_SCOPE = ("project_name", "project_id", "trust_id")
_APPLICATION = ("application_credential_id", "application_credential_name", "application_credential_secret")
_KEYS: Mapping[Method, tuple[str, ...]] = {
    "password": (*_USER, *_PROJECT, "trust_id", "password"),
    "applicationcredential": (*_USER, *_APPLICATION),
    "token": (*_PROJECT, "trust_id", "token"),
}
_REQUIRED: Mapping[Method, tuple[tuple[str, ...], ...]] = {
    "password": (("password",), _USER[:2], _SCOPE),
    "applicationcredential": (_APPLICATION[2:], _APPLICATION[:2]),
    "token": (("token",), _SCOPE),
}
_OLD_NAMES = {"tenant_name": "project_name", "tenant_id": "project_id", "user_name": "username"}
# Silently ignoring one of these would change the endpoint that we call, or the identity that we use.
_REFUSED = ("cert", "key", *(f"{name}_endpoint_override" for name in ("network", "load_balancer", "compute")))
_BOOLEANS = {**dict.fromkeys(("true", "yes", "on"), True), **dict.fromkeys(("false", "no", "off"), False)}


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Credentials:
    """All that a login depends on, so equal ones share it."""

    auth_url: str
    method: Method
    auth: tuple[tuple[str, str], ...]
    region: str
    interface: str
    verify: bool
    authority: bytes | None


@functools.lru_cache(maxsize=256)
def read_credentials(text: bytes, cloud_name: str, region: str, authority: bytes | None) -> Credentials:
    """Raises a TenureError that says what to fix."""
    cloud = _section(_entry(text, cloud_name), f"cloud {cloud_name}")
    for key in _REFUSED:
        if cloud.get(key):
            raise TenureError(f"clouds.yaml sets {key}, which is not supported; remove it")
    auth = {_OLD_NAMES.get(key, key): value for key, value in _section(cloud.get("auth"), "auth").items()}
    method = _method(cloud, auth)
    interface = _text(cloud, "interface") or _text(cloud, "endpoint_type") or "public"
    interface = interface.lower().removesuffix("url")
    if interface not in ("public", "internal", "admin"):
        raise TenureError("in clouds.yaml, interface must be public, internal or admin")
    verify = _flag(cloud, "verify", True) and not _flag(cloud, "insecure", False)
    return Credentials(
        auth_url=_identity_url(_text(auth, "auth_url")),
        method=method,
        auth=tuple(sorted(_login(cloud, auth, method).items())),
        region=region or _text(cloud, "region_name") or _first_region(cloud),
        interface=interface,
        verify=verify,
        # Upstream's quick start stores a single newline when there is no private CA.
        authority=authority if (authority or b"").removeprefix(codecs.BOM_UTF8).strip() else None,
    )


def _entry(text: bytes, name: str) -> object:
    if len(text) > MAX_BYTES:
        raise TenureError(
            f"clouds.yaml is larger than {MAX_BYTES // 1024} KiB; keep only the cloud that is used"
        )
    documents = read_yaml(text, "clouds.yaml", as_text=True)
    sections = [
        doc["clouds"] for doc in documents if isinstance(doc, dict) and isinstance(doc.get("clouds"), dict)
    ]
    if not sections:
        raise TenureError("clouds.yaml has no section `clouds`; check that it is not base64-encoded twice")
    entries = [section[name] for section in sections if name in section]
    if len(entries) != 1:
        raise TenureError(
            f"clouds.yaml has {'more than one' if entries else 'no'} cloud named {name}; "
            "check spec.identityRef.cloudName"
        )
    return entries[0]


def _section(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TenureError(f"in clouds.yaml, {name} is missing or is not a mapping; check its indentation")
    return {key.replace("-", "_"): item for key, item in value.items()}


def _text(section: Mapping[str, Any], key: str) -> str:
    value = section.get(key)
    if isinstance(value, dict | list):
        raise TenureError(f"in clouds.yaml, {key} must be text; put it in quotes")
    return "" if value is None else str(value)


def _flag(section: Mapping[str, Any], key: str, default: bool) -> bool:
    word = _text(section, key).lower()
    if word and word not in _BOOLEANS:
        raise TenureError(f"in clouds.yaml, {key} must be true or false")
    return _BOOLEANS.get(word, default)


def _method(cloud: Mapping[str, Any], auth: Mapping[str, Any]) -> Method:
    """`auth_type` decides if its secret is there. Otherwise the keys do, as they always do upstream."""
    named = _text(cloud, "auth_type").removeprefix("v3").replace("_", "")
    if named and named not in _METHODS:
        raise TenureError("in clouds.yaml, auth_type must be password, v3applicationcredential or token")
    preferred = sorted(_METHODS, key=lambda method: method != named)
    return next((method for method in preferred if _text(auth, _REQUIRED[method][0][0])), preferred[0])


def _login(cloud: Mapping[str, Any], auth: Mapping[str, Any], method: Method) -> dict[str, str]:
    login = {key: value for key in _KEYS[method] if (value := _text(auth, key))}
    if "trust_id" in login:
        # The trust decides the project, and Keystone takes only one scope.
        login = {key: value for key, value in login.items() if key not in _PROJECT}
    for choices in _REQUIRED[method]:
        if not login.keys() & choices:
            raise TenureError(f"clouds.yaml lacks auth.{' or auth.'.join(choices)}")
    for part, name in (("user", "username"), ("project", "project_name")):
        if name in login and not login.keys() & {f"{part}_domain_name", f"{part}_domain_id"}:
            if domain := _text(auth, "domain_name"):
                login[f"{part}_domain_name"] = domain
            else:
                login[f"{part}_domain_id"] = (
                    _text(auth, "domain_id")
                    or _text(auth, "default_domain")
                    or _text(cloud, "default_domain")
                    or "default"
                )
    return login


def _identity_url(text: str) -> str:
    try:
        url = urlsplit(text := text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        valid = False
    if not valid or "?" in text or "#" in text:
        raise TenureError(
            "in clouds.yaml, auth.auth_url must be an http or https URL without a login or a query"
        )
    return text.rstrip("/").removesuffix("/v3") + "/v3"


def _first_region(cloud: Mapping[str, Any]) -> str:
    match cloud.get("regions"):
        case [str(name), *_] | [{"name": str(name)}, *_]:
            return name
    return ""
