"""The states of a slot. This is stored data; `external/decisions.py` has the transitions.

    Vacant -> Creating -> Unseen -> Bound -> Deleting
       |                            ^  |
       +----> Adopting -------------+  +-> Remarking -> Bound

`Observed` and `Copied` stand apart: their resources are never ours. Every state has `id` and `attempt`, so
that code which only reports on a slot needs no `match`.
"""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, ClassVar, Literal, TypeAlias

import msgspec

from tenure.kube.model.base import Model

Moment = Annotated[datetime, msgspec.Meta(tz=True)]

Origin = Literal["created", "inherited", "adopted", "recognised"]
"""How a slot came by its resource: by our recorded create, from an `inherit` hook, by `adopt=`, or by a
marker for which the ledger had no record."""


class Attempt(Model, forbid_unknown_fields=True):
    """The last request that created or marked the resource."""

    token: str
    at: Moment
    """The last moment at which the request can have been sent. The settle window starts then."""
    pending: int = 0
    """How many creates have an unknown outcome."""
    unanswered: int = 0
    """How many creates were given up on after their window. Each may still produce one double."""


class _State(Model, forbid_unknown_fields=True, tag_field="is", tag=str.lower):
    pass


class Vacant(_State):
    """The slot has no known resource, and this ledger records no create for it."""

    id: ClassVar[None] = None
    origin: Origin = "recognised"
    """What a resource will count as if one turns up with the slot's marker."""
    attempt: Attempt | None = None
    """Stands for the create that a lost ledger may have had under way."""
    previous: str | None = None
    """The resource that the slot had in an earlier life. If it held data, no empty one takes its place."""


class Copied(_State):
    """The entry came with the manifest of another object. The slot becomes `Vacant` once it is asked for."""

    id: ClassVar[None] = None
    attempt: ClassVar[None] = None
    previous: str


class Creating(_State):
    """A create has been recorded, and may have been sent. Its outcome is unknown."""

    id: ClassVar[None] = None
    attempt: Attempt


class Adopting(_State):
    """The author has asked for an existing resource, which has not yet been seen with our marker."""

    id: str | None = None
    attempt: Attempt | None = None


class Observed(_State):
    """The resource is only ever read."""

    attempt: ClassVar[None] = None
    id: str | None = None


class Held(_State):
    """The states in which the slot has a resource of its own. No entry is in this state itself."""

    id: str
    origin: Origin
    attempt: Attempt | None = None
    doubles: tuple[str, ...] = ()
    """Further resources that our unanswered creates made, and that are being deleted."""

    @property
    def is_made(self) -> bool:
        """The right to destroy data comes from having made it. Otherwise the resource was only found."""
        return self.origin in ("created", "inherited")


class Unseen(Held):
    """The provider has answered the create with an ID, and `find` has not shown that resource yet."""


class Bound(Held):
    """The resource has been seen with our marker. A settled slot is in this state."""


class Remarking(Held):
    """The object was taken over from another installation, whose marker the resource may still carry."""

    marker: str
    """This installation's marker. It becomes the entry's once the resource is seen to carry it."""


class Deleting(Held):
    """The provider has accepted a delete, so absence is expected, even within the settle window."""


State: TypeAlias = Vacant | Copied | Creating | Adopting | Observed | Unseen | Bound | Remarking | Deleting
