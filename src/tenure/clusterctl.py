"""`clusterctl move`, which takes Cluster API's objects to another cluster. See `lifecycle/state/mover.py`."""

from __future__ import annotations

from collections.abc import Mapping

from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.annotation import LEDGER

BLOCK_MOVE = "clusterctl.cluster.x-k8s.io/block-move"
DELETE_FOR_MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move"

_CLUSTER_API = "cluster.x-k8s.io"


class Clusterctl:
    name = "clusterctl"
    finishes_within = 20.0

    def is_moving(self, obj: Resource) -> bool:
        return DELETE_FOR_MOVE in obj.metadata.annotations

    def is_held_back(self, obj: Resource) -> bool:
        return BLOCK_MOVE in obj.metadata.annotations and _can_be_moved(obj)

    def holding_back(self, obj: Resource, key: str, *, holds: bool, is_old: bool) -> Mapping[str, str | None]:
        value = obj.metadata.annotations.get(BLOCK_MOVE)
        if is_old:
            value = _blocking_move(value, LEDGER, blocks=False)  # Older ledgers all share that word.
        return {BLOCK_MOVE: _blocking_move(value, key, blocks=holds and _can_be_moved(obj))}


def _blocking_move(value: str | None, key: str, *, blocks: bool) -> str | None:
    """The value of `BLOCK_MOVE` once the ledger under this key has had its say.

    Each ledger of an object adds a word of its own, so that no controller lifts another's block. A value that
    another program has set is left alone.
    """
    word, words = key.replace(LEDGER, "tenure"), set(value.split(",") if value is not None else ())
    if not all(each.startswith("tenure") for each in words):
        return value
    return ",".join(sorted(words | {word} if blocks else words - {word})) or None


def _can_be_moved(obj: Resource) -> bool:
    """Whether the object belongs to Cluster API, so that `clusterctl move` may take it."""
    groups = [obj.__kind__.group, *(owner.group for owner in obj.metadata.owner_references)]
    return f"{_CLUSTER_API}/cluster-name" in obj.metadata.labels or any(
        group == _CLUSTER_API or group.endswith("." + _CLUSTER_API) for group in groups
    )
