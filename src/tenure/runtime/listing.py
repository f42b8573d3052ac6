"""Reading every object of a collection, with few of them in memory at once."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

import msgspec

from tenure.kube.client.api import Client, Page
from tenure.kube.model.resource import Kind

_BULKY_PAGE = 1 << 20
_SENT_WITHIN = 0.002


def is_bulky(kind: Kind) -> bool:
    """Whether objects of up to 1 MiB are usual, so that an ordinary page could be hundreds of MiB.

    Their metadata can be large too, since `kubectl apply` copies the contents into an annotation.
    """
    return not kind.group and kind.name in ("ConfigMap", "Secret")


async def read_all(
    client: Client,
    kind: Kind,
    namespace: str,
    take: Callable[[msgspec.Raw], None],
    *,
    selector: str = "",
    metadata_only: bool,
) -> str:
    """Returns the snapshot's resourceVersion."""
    room = _BULKY_PAGE if is_bulky(kind) else 0
    pages = client.pages(
        kind.path(namespace), selector=selector, metadata_only=metadata_only, most_bytes=room
    )
    page = await anext(pages)
    while page.metadata.token:
        if room:
            _take_all(page, take)
            page = await anext(pages)
            continue
        # The server works on the next page while this one is taken.
        following = asyncio.ensure_future(anext(pages))
        try:
            await asyncio.wait([following], timeout=_SENT_WITHIN)
            _take_all(page, take)
            page = await following
        finally:
            following.cancel()
    _take_all(page, take)
    return page.metadata.resource_version


def _take_all(page: Page, take: Callable[[msgspec.Raw], None]) -> None:
    for item in page.items or ():
        take(item)
