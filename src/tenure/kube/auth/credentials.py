"""The current login to an API server, renewed when it expires or is rejected."""

from __future__ import annotations

import asyncio
import base64
import codecs
import dataclasses
import math
import ssl
import time
from pathlib import Path

from tenure.kube.auth.access import Access, Material
from tenure.kube.auth.exec_plugin import Issued, run_plugin
from tenure.kube.auth.tls import tls_context
from tenure.kube.errors import TenureError, Unreachable

REREAD_SECONDS = 60.0
"""How often token and certificate files are read again. A projected token can last as little as 600 s."""


@dataclasses.dataclass(frozen=True, repr=False)
class Login:
    """What a request presents. Connections are pooled by `tls`, so a new certificate gets new ones."""

    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext


class Credentials:
    """Keeps one login for all requests. At most one renewal runs at a time, and none blocks the loop."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._login: Login | None = None
        # On the wall clock, which unlike the monotonic one runs while a laptop sleeps.
        self._expires = -math.inf
        self._renewal: asyncio.Task[Login] | None = None
        self._tls: tuple[object, ssl.SSLContext] | None = None

    async def check(self) -> None:
        """Reads the files now, so that a fault in them shows at once. Runs no plugin."""
        try:
            await asyncio.to_thread(self._build, Issued())
        except TenureError as error:
            raise TenureError(f"{self._access.origin}: {error}") from None

    async def login(self, *, rejected: Login | None = None) -> Login:
        """The current login. A `rejected` login is renewed first, which may not change it."""
        login = self._login
        if login and login is not rejected and time.time() < self._expires:
            return login
        if self._renewal is None or self._renewal.done():
            self._expires = -math.inf
            self._renewal = asyncio.create_task(self._renew())
            # Every waiter may have been cancelled by the time that it fails.
            self._renewal.add_done_callback(lambda task: task.cancelled() or task.exception())
        # A request with a short deadline must not kill a slow plugin that the others wait for.
        return await asyncio.shield(self._renewal)

    async def close(self) -> None:
        if self._renewal and self._renewal.cancel():
            await asyncio.wait([self._renewal])

    async def _renew(self) -> Login:
        access = self._access
        try:
            issued = Issued()
            if access.plugin:
                authority = await asyncio.to_thread(_read, access.authority, "certificate authority")
                issued = await run_plugin(access.plugin, access, authority)
            self._login = await asyncio.to_thread(self._build, issued)
        except TenureError as error:
            # Files are missing or mismatched for a moment while they rotate; the old login may still work.
            if access.plugin or self._login is None:
                raise Unreachable(f"{access.origin}: {error}", sent=False) from None
        if not access.plugin:
            self._expires = time.time() + REREAD_SECONDS
        else:
            self._expires = (
                issued.expiration_timestamp.timestamp() if issued.expiration_timestamp else math.inf
            )
        return self._login

    def _build(self, issued: Issued) -> Login:
        access = self._access
        headers = list(access.impersonation)
        if token := issued.token or _token(access):
            headers.append(("Authorization", f"Bearer {token.strip()}"))
        elif access.basic:
            pair = base64.b64encode(":".join(access.basic).encode()).decode()
            headers.append(("Authorization", f"Basic {pair}"))
        for name, value in headers:
            if not value.isprintable():
                raise TenureError(
                    f"the value for the {name} header holds a line break or a control character"
                )
        return Login(tuple(headers), self._context(issued))

    def _context(self, issued: Issued) -> ssl.SSLContext:
        access = self._access
        identity = None
        if issued.client_certificate_data:
            identity = f"{issued.client_certificate_data}\n{issued.client_key_data}".encode()
        elif access.certificate:
            parts = _read(access.certificate, "client certificate"), _read(access.key, "client key")
            identity = b"\n".join(part or b"" for part in parts)
        material = _read(access.authority, "certificate authority"), identity
        if self._tls is None or self._tls[0] != material:
            self._tls = material, tls_context(*material, insecure=access.insecure)
        return self._tls[1]


def _token(access: Access) -> str:
    try:
        content = _read(access.token_file, "token file")
        if content is not None and not content.strip():
            raise TenureError(f"the token file {access.token_file} is empty")
    except TenureError:
        if not access.token:
            raise
        content = None
    return content.decode(errors="replace") if content else access.token


def _read(material: Material, what: str) -> bytes | None:
    if not isinstance(material, Path):
        return material
    try:
        return material.read_bytes().removeprefix(codecs.BOM_UTF8)
    except (OSError, ValueError) as error:
        # A key pasted where its path belongs must not be repeated.
        shown = str(material) if len(str(material)) < 256 and str(material).isprintable() else "file"
        raise TenureError(f"cannot read the {what} {shown}: {getattr(error, 'strerror', error)}") from None
