"""What the drivers of address backends with an HTTP API share."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

from tenure import Failure, HttpError, Refused, Wait, tls_context


@contextlib.contextmanager
def nothing_made() -> Iterator[None]:
    """Wraps the reads in a driver's `create`: an error there means that nothing was created."""
    try:
        yield
    except Refused:
        raise
    except (HttpError, Failure, Wait) as error:
        raise Refused(str(error)) from error


@contextlib.contextmanager
def refusals() -> Iterator[None]:
    """Like `creates=True`, for a create whose errors the driver looks at first."""
    try:
        yield
    except HttpError as error:
        if error.changed_nothing:
            raise Refused(str(error)) from None
        raise


# Loading the system's authorities would hold up the loop for every request.
tls_for = functools.lru_cache(maxsize=32)(tls_context)
