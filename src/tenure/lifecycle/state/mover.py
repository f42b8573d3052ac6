"""The seam for a tool that moves objects to another cluster. `tenure/clusterctl.py` is the one such tool.

The tool pauses the objects, copies them, and deletes the originals. That deletion must release nothing, and
the copies must be allowed to take over. `reconcile/moves.py` and `reconcile/opening.py` see to both.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from tenure.kube.model.resource import Resource


class Mover(Protocol):
    name: str
    finishes_within: float
    """Seconds after deleting an original by which the tool has removed its finalizers."""

    def is_moving(self, obj: Resource) -> bool:
        """Whether the object has been copied, and is being deleted here for that reason."""

    def is_held_back(self, obj: Resource) -> bool:
        """Whether the tool would wait before it copies the object."""

    def holding_back(self, obj: Resource, key: str, *, holds: bool, is_old: bool) -> Mapping[str, str | None]:
        """The annotations that make the tool wait for the ledger under this key, or stop waiting for it.

        `is_old` says that an earlier release wrote the ledger.
        """
