"""What the states of a kind's resources mean."""

from __future__ import annotations

import dataclasses
import fnmatch
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True, kw_only=True)
class States:
    """Names in lower case, where * is a wildcard. In any other state the resource is synced."""

    busy: tuple[str, ...] = ()
    """AWS leaves these by itself. Nothing is sent meanwhile, not even a delete."""
    waiting: tuple[str, ...] = ()
    """A person has to act. The resource can be deleted."""
    failed: tuple[str, ...] = ()
    """AWS has given up. The resource is never replaced, and can be deleted."""
    changeable: tuple[str, ...] = ()
    """The waiting and failed states in which more than the tags can be changed."""
    dead: tuple[str, ...] = ()
    """The failed states in which there is nothing left to delete. No other resource is asked for."""
    refused: tuple[str, ...] = ()
    """As `dead`, but the resource still has to be deleted."""
    gone: tuple[str, ...] = ()
    """AWS still lists a resource that has been deleted."""

    def freezes(self, state: str) -> bool:
        return among(state, (*self.waiting, *self.failed)) and not among(state, self.changeable)


def among(state: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(state.lower(), pattern) for pattern in patterns)
