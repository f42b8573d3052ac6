"""Reading every object of a collection, with few of them in memory at once."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.model.resource import Kind

_BULKY_PAGE = 1 << 20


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
    version, room = "", _BULKY_PAGE if is_bulky(kind) else 0
    async for page in client.pages(
        kind.path(namespace), selector=selector, metadata_only=metadata_only, most_bytes=room
    ):
        for item in page.items or ():
            take(item)
        version = page.metadata.resource_version
    return version
