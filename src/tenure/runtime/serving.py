"""Serving HTTP routes for as long as a block runs."""

from __future__ import annotations

import contextlib
import logging
import os
import ssl
from collections.abc import AsyncIterator, Iterable

from aiohttp import web

from tenure.kube.errors import TenureError

# aiohttp logs a traceback for each malformed request, with which anyone could fill the log.
_SILENT = logging.Logger("tenure.server", logging.CRITICAL + 1)


@contextlib.asynccontextmanager
async def serve(
    what: str, routes: Iterable[web.RouteDef], host: str | None, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[int]:
    """Gives the port. Without a host it listens on every interface."""
    app = web.Application(client_max_size=1024)
    app.add_routes(routes)
    runner = web.AppRunner(
        app, access_log=None, logger=_SILENT, shutdown_timeout=1, lingering_time=1, auto_decompress=False
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
        except OSError as error:
            # A name that does not resolve has a negative number.
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise TenureError(
                f"cannot serve {what} on {host or ''}:{port}: {cause}; "
                "choose another bind address, or 0 for none"
            ) from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
