"""An HTTP client for drivers. A write is sent once, to one place, and an error says whether it was sent."""

from __future__ import annotations

import contextlib
import email.utils
import functools
import html
import re
import ssl
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar, overload
from urllib.parse import quote, unquote, urlencode

import msgspec
from yarl import URL

from tenure.kube.auth.tls import tls_context
from tenure.kube.errors import TenureError, TooLarge, Unreachable
from tenure.kube.http.dialer import Dialer
from tenure.kube.http.errors import HttpError
from tenure.kube.http.pool import Pool, lines_of
from tenure.lifecycle.declare.driver import Refused

T = TypeVar("T")

_IDLE_FOR_WRITES = 1.0  # Some servers close an idle connection after 2 s.
_MAX_MESSAGE, _MAX_EXPLAINED = 400, 8192
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"auth|cookie|key|pass|secret|token", re.IGNORECASE)
_JSON = {"accept": "application/json", "content-type": "application/json", "user-agent": "tenure"}
_NO_HEADERS: Mapping[str, str] = {}

_Query = Mapping[str, str | int | Sequence[str | int]]


class HttpReply(NamedTuple):
    """What `HttpClient.send` returns."""

    status: int
    headers: Mapping[str, str]
    """By name in lower case. The values of a repeated header are on separate lines."""
    body: bytes


class _Answer(HttpReply):
    """Remembers its request for `failure`, and is still a tuple of three."""

    request: str


class HttpClient:
    """Calls one JSON API over HTTP/1.1, and keeps its connections open until `close`.

    It follows no redirect, never repeats a write, and obeys `HTTPS_PROXY` and `NO_PROXY`. If a driver's
    method fails because of a 429, or a 503 with `Retry-After`, every object on that backend waits.

    Messages begin with the method and the path, without the query or the client's own URL, and call the
    server `name`. `explain` turns its JSON errors into text, from which `secrets` and the
    values of headers such as `Authorization` are removed. A reply may take `timeout` seconds and
    `max_reply` bytes.
    """

    def __init__(
        self,
        url: str,
        *,
        name: str = "",
        headers: Mapping[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
        explain: Callable[[Any], str] = str,
        secrets: Sequence[str] = (),
        timeout: float = 20.0,
        max_reply: int = 8 << 20,
    ) -> None:
        base = _base_url(url)
        self._name = name or str(base.origin())
        self._tls = tls or (_system_tls() if base.scheme == "https" else None)
        self._headers = _JSON | _checked(headers or {})
        self._header_lines = lines_of(self._headers.items())
        self._explain = explain
        self._secrets = secrets
        self._timeout = timeout
        self._max_reply = max_reply
        self._pool = Pool(Dialer(base, self._name), idle_for_writes=_IDLE_FOR_WRITES)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connections. A later request opens a new one."""
        self._pool.close()

    @overload
    async def request(
        self,
        method: str,
        path: str | Sequence[str | int],
        reply: type[T],
        *,
        query: _Query | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        creates: bool = False,
    ) -> T: ...

    @overload
    async def request(
        self,
        method: str,
        path: str | Sequence[str | int],
        *,
        query: _Query | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        creates: bool = False,
    ) -> Any: ...

    async def request(
        self,
        method: str,
        path: str | Sequence[str | int],
        reply: Any = Any,
        *,
        query: _Query | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        creates: bool = False,
    ) -> Any:
        """The JSON reply, as the type `reply` if one is given. Raises HttpError unless the status is 2xx.

        `path` is relative to the client's URL. Give it as a list of segments if one is a name or an ID, so
        that each is escaped. `body` is sent as JSON. Set `creates` on the one write of a driver's `create`:
        a failure that certainly made nothing then raises `Refused`.
        """
        data = b"" if body is None else msgspec.json.encode(body)
        with Refused.if_nothing_changed() if creates else contextlib.nullcontext():
            answer = await self.send(method, path, query=query, body=data, headers=headers)
            if answer.status >= 300:
                raise self.failure(answer, headers)
        try:
            return msgspec.json.decode(answer.body or b"null", type=reply)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            message = f"{self._who(answer, headers)} answered {answer.status}, but not as its API does"
            raise HttpError(f"{message} ({self._tidy(str(error), headers)})", status=answer.status) from None

    async def send(
        self,
        method: str,
        path: str | Sequence[str | int],
        *,
        query: _Query | None = None,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> HttpReply:
        """One exchange of bytes, whatever its status. `request` calls it, so a subclass can log in here."""
        if not _TOKEN.fullmatch(method):
            raise ValueError(f"{method!r} is not an HTTP method")
        method, target = method.upper(), _target(path, query)
        request = f"{method} {target.partition('?')[0]}"
        try:
            connection = await self._pool.exchange(
                method,
                target,
                lines_of((self._headers | _checked(headers)).items()) if headers else self._header_lines,
                body,
                tls=self._tls,
                seconds=self._timeout,
                streaming=method == "HEAD",  # Its reply announces a body that never comes.
                most_bytes=self._max_reply,
            )
        except Unreachable as error:
            raise HttpError(f"{self._named(request, headers)}: {error}", sent=error.sent) from None
        except TooLarge:
            message = f"{self._name} sent a reply of more than {self._max_reply / 2**20:g} MiB"
            raise HttpError(f"{self._named(request, headers)}: {message}") from None
        named = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in connection.headers.items()
        }
        answer = _Answer(connection.status, named, connection.take())
        answer.request = request
        self._pool.keep(connection)
        return answer

    def failure(self, answer: HttpReply, headers: Mapping[str, str] | None = None) -> HttpError:
        """The error that `request` raises for a reply, given the headers that were passed to `send`."""
        try:
            body = msgspec.json.decode(answer.body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            page = answer.body[:_MAX_EXPLAINED].decode(errors="replace")
            body, text = None, html.unescape(re.sub(r"<[^<>]*>", " ", page))
        else:
            text = self._explain(body)
        if answer.status < 400:
            text = "a redirect, which is not followed; configure the address that it leads to"
        said = self._tidy(text, headers) or "no message"
        return HttpError(
            f"{self._who(answer, headers)} answered {answer.status}: {said}",
            status=answer.status,
            body=body,
            retry_after=_seconds(answer.headers.get("retry-after", ""))
            if answer.status in (429, 503)
            else None,
        )

    def _who(self, answer: HttpReply, headers: Mapping[str, str] | None) -> str:
        if isinstance(answer, _Answer):
            return f"{self._named(answer.request, headers)}: {self._name}"
        return self._name

    def _named(self, request: str, headers: Mapping[str, str] | None) -> str:
        # Unescaped, or a secret in the path would not be recognised.
        return self._tidy(unquote(request), headers)

    def _tidy(self, text: str, headers: Mapping[str, str] | None) -> str:
        sent = [*self._headers.items(), *(headers or _NO_HEADERS).items()]
        for secret in sorted({*self._secrets, *_credentials(sent)} - {""}, key=len, reverse=True):
            text = text.replace(secret, "***")
        text = " ".join("".join(c if c.isprintable() else " " for c in text[:_MAX_EXPLAINED]).split())
        return text if len(text) <= _MAX_MESSAGE else text[: _MAX_MESSAGE - 3] + "..."


def _base_url(text: str) -> URL:
    with contextlib.suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.password or url.query):
            return url
    # The text is left out, as it may hold a password.
    raise TenureError("the server's URL must read like https://example.com/api, without a login or a query")


@functools.cache
def _system_tls() -> ssl.SSLContext:
    return tls_context(None, None, insecure=False)


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (_TOKEN.fullmatch(name) and value.isprintable()):
            raise HttpError(f"the header {name!r} has a character that HTTP does not allow there", sent=False)
    return {name.lower(): value for name, value in headers.items()}


def _credentials(headers: Iterable[tuple[str, str]]) -> list[str]:
    """Without their scheme, such as `Bearer`, since a server may repeat just the token."""
    return [value.rpartition(" ")[2] for name, value in headers if _SECRET_HEADER.search(name)]


def _target(path: str | Sequence[str | int], query: _Query | None) -> str:
    if isinstance(path, str):
        segments = quote(path.removeprefix("/"), safe="/:%").split("/")
    else:
        segments = [quote(str(segment), safe=":") for segment in path]
    # An empty ID would turn a request for one resource into one for the whole collection.
    if "." in segments or ".." in segments or (not isinstance(path, str) and "" in segments):
        raise HttpError("a segment of the request's path is empty, `.` or `..`", sent=False)
    # Likewise, an empty list would drop its filter.
    if any(isinstance(value, list | tuple) and not value for value in (query or {}).values()):
        raise HttpError("a list in the request's query is empty", sent=False)
    return "/" + "/".join(segments) + (f"?{urlencode(query, doseq=True, quote_via=quote)}" if query else "")


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return max(float(retry_after), 1.0)
    with contextlib.suppress(ValueError, OverflowError):
        return max(email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time(), 1.0)
    return None
