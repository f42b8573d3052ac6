"""The TLS settings of address backends with an HTTP API, loaded once."""

from __future__ import annotations

import functools

from tenure import tls_context

# Loading the system's authorities would hold up the loop for every request.
tls_for = functools.lru_cache(maxsize=32)(tls_context)
