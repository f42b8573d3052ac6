"""Markers: the text on an external resource that proves whose it is. See docs/reference/stored-formats.md."""

from __future__ import annotations

import base64
import functools
import hashlib
import math
import re
from typing import NamedTuple

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.resource import Ref

_FORM = re.compile(r"tenure-([a-z2-7]{10})-([a-z2-7]{24})(?:-([1-9][0-9]{0,8}))?")


class Marker(NamedTuple):
    installation: str
    """A digest of the installation."""
    place: str
    """A digest of the object's kind, namespace and name, and of the slot."""
    generation: int = 0
    """How often a resource in this place has been let go."""

    def __str__(self) -> str:
        suffix = f"-{self.generation}" if self.generation else ""
        return f"tenure-{self.installation}-{self.place}{suffix}"


def derive_marker(installation: str, owner: Ref, slot: str, generation: int = 0) -> Marker:
    return Marker(installation_of(installation), place_of(owner, slot), generation)


async def default_installation(client: Client, named: str = "") -> str:
    """The UID of `kube-system`. An installation that has been `named` can do without the right to read it."""
    try:
        system = await client.get(Namespace, "kube-system")
    except TenureError as error:
        if named and isinstance(error, ApiError) and error.code == 403:
            return named
        raise TenureError("cannot read the UID of kube-system; allow that, or pass --installation") from error
    if system is None:
        raise TenureError("there is no namespace kube-system; pass --installation")
    return system.metadata.uid


@functools.lru_cache(maxsize=16)
def installation_of(installation: str) -> str:
    return _digest(10, installation)


@functools.lru_cache(maxsize=256)
def place_of(owner: Ref, slot: str) -> str:
    return _digest(24, *owner, slot)


def parse_marker(text: str) -> Marker | None:
    match = _FORM.fullmatch(text)
    return Marker(match[1], match[2], int(match[3] or 0)) if match else None


def is_marker(text: str) -> bool:
    """Whether the text is any installation's marker, for providers whose tags are bare words."""
    return parse_marker(text) is not None


def _digest(length: int, *parts: str) -> str:
    digest = hashlib.sha256("\0".join(parts).encode()).digest()
    return base64.b32encode(digest[: math.ceil(length * 5 / 8)]).decode().lower()[:length]
