"""JSON over HTTP to an address backend. A request is sent once, to one place, and has a deadline."""

from __future__ import annotations

import contextlib
import functools
import html
import re
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
import msgspec
from yarl import URL

from tenure import Failure, Refused, TenureError, Throttled, Wait, environment_proxy, tls_context

T = TypeVar("T")

TIMEOUT = 20.0
MAX_REPLY = 8 << 20
_MAX_MESSAGE = 400


class BackendError(TenureError):
    """A request failed. `status` is None without an answer, and `body` is None unless the answer was JSON."""

    def __init__(
        self, message: str, *, status: int | None = None, body: Any = None, sent: bool = True
    ) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
        self.sent = sent

    @property
    def changed_nothing(self) -> bool:
        """Whether the request certainly had no effect. A 408 or a 5xx may come from a proxy that gave up."""
        return not self.sent or (self.status is not None and 400 <= self.status < 500 and self.status != 408)


class Rest:
    """An open session with one API. `explain` turns its JSON errors into text."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        name: str,
        url: str,
        explain: Callable[[Any], str],
        secrets: Sequence[str],
        middlewares: Sequence[aiohttp.ClientMiddlewareType],
    ) -> None:
        self._middlewares = middlewares
        self._session = session
        self._name = name
        self._url = url
        self._explain = explain
        self._secrets = secrets

    async def request(
        self,
        method: str,
        path: str,
        reply: type[T],
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
    ) -> T:
        """The reply, decoded as the given type. `path` must be percent-encoded already."""
        url = URL(self._url + path + (f"?{urlencode(query, quote_via=quote)}" if query else ""), encoded=True)
        status, delay, data = await self._exchange(method, url, body)
        # Every retry starts with a read, so making reads wait is enough.
        if method == "GET" and status in (429, 503) and delay.isdecimal():
            raise Throttled(str(self._failure(status, data)), seconds=max(float(delay), 1))
        if status >= 300:
            raise self._failure(status, data)
        try:
            return msgspec.json.decode(data or b"null", type=reply)
        except (msgspec.DecodeError, RecursionError) as error:
            message = f"{self._name} answered {status}, but not as its API does ({error})"
            raise BackendError(message, status=status) from None

    async def _exchange(self, method: str, url: URL, body: object) -> tuple[int, str, bytes]:
        """The status, the Retry-After header and the body."""
        # Not aiohttp's `trust_env`, which would also send logins from ~/.netrc.
        proxy = environment_proxy(url)
        if proxy and proxy.scheme not in ("http", "https"):
            raise BackendError(
                f"{self._name} cannot be reached through a SOCKS proxy; add it to NO_PROXY", sent=False
            )
        # Errors of aiohttp are left out of the cause chain: some carry the request's headers.
        try:
            async with self._session.request(
                method,
                url,
                data=None if body is None else msgspec.json.encode(body),
                allow_redirects=False,
                proxy=proxy,
                middlewares=[*self._middlewares, self._once],
            ) as response:
                data = bytearray()
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > MAX_REPLY:
                        raise BackendError(f"{self._name} sent a reply of more than {MAX_REPLY >> 20} MiB")
                return response.status, response.headers.get("Retry-After", ""), bytes(data)
        except (aiohttp.ClientError, OSError) as error:
            raise self._no_answer(error) from None

    async def _once(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # On these errors aiohttp would send a PUT or a DELETE a second time.
        try:
            return await send(request)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
            raise self._no_answer(error) from None

    def _no_answer(self, error: Exception) -> BackendError:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return BackendError(f"the certificate of {self._name} is not trusted: {cause}", sent=False)
        if isinstance(error, aiohttp.ClientConnectorError):
            return BackendError(f"cannot connect to {self._name}: {error.os_error}", sent=False)
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return BackendError(f"cannot connect to {self._name}: timed out", sent=False)
        if isinstance(error, TimeoutError):
            return BackendError(f"{self._name} did not answer within {TIMEOUT:g} s")
        cause = error.message if isinstance(error, aiohttp.ClientResponseError) else error
        return BackendError(f"the connection to {self._name} broke: {self._tidy(str(cause))}")

    def _failure(self, status: int, data: bytes) -> BackendError:
        try:
            body = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            body = None
            text = html.unescape(re.sub(r"<[^<>]*>", " ", data[:8192].decode(errors="replace")))
        else:
            text = self._explain(body)
        if status < 400:
            text = "a redirect, which is not followed; configure the address that it leads to"
        message = f"{self._name} answered {status}: {self._tidy(text) or 'no message'}"
        return BackendError(message, status=status, body=body)

    def _tidy(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        text = " ".join("".join(c if c.isprintable() else " " for c in text[:8192]).split())
        return text if len(text) <= _MAX_MESSAGE else text[: _MAX_MESSAGE - 3] + "..."


@contextlib.asynccontextmanager
async def rest(
    name: str,
    url: str,
    *,
    tls: ssl.SSLContext,
    authorization: str,
    explain: Callable[[Any], str],
    secrets: Sequence[str] = (),
    middlewares: Sequence[aiohttp.ClientMiddlewareType] = (),
) -> AsyncIterator[Rest]:
    """Opens a session. Messages call the backend `name`, and never repeat the credentials or `secrets`."""
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    if authorization:
        headers["Authorization"] = authorization
    async with aiohttp.ClientSession(
        # On a reused connection, a close by an idle server could not be told from a lost reply.
        connector=aiohttp.TCPConnector(ssl=tls, force_close=True),
        headers=headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=TIMEOUT, connect=TIMEOUT / 2),
    ) as session:
        yield Rest(session, name, url, explain, [authorization.partition(" ")[2], *secrets], middlewares)


@contextlib.contextmanager
def nothing_made() -> Iterator[None]:
    """Wraps the reads in a driver's `create`: an error there means that nothing was created."""
    try:
        yield
    except Refused:
        raise
    except (BackendError, Failure, Wait) as error:
        raise Refused(str(error)) from error


@contextlib.contextmanager
def refusals() -> Iterator[None]:
    """Wraps the request that creates: an error becomes `Refused` only if it certainly had no effect."""
    try:
        yield
    except BackendError as error:
        if error.changed_nothing:
            raise Refused(str(error)) from None
        raise


# Loading the system's authorities would hold up the loop for every request.
tls_for = functools.lru_cache(maxsize=32)(tls_context)
