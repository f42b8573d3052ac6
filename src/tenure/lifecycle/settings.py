"""What the operator of a process decides, as opposed to the author of a controller."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Literal

from tenure.kube.model.selectors import Selector

WATCH_FILTER_LABEL = "cluster.x-k8s.io/watch-filter"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    namespace: str = ""
    """Serve this namespace only."""
    watch_filter: str = ""
    """Serve only objects whose label `cluster.x-k8s.io/watch-filter` has this value."""
    selector: str = ""
    """Serve only objects whose labels match. The cache keeps the others, since they use and hold things."""
    installation: str = ""
    """What makes markers differ between clusters. By default the UID of `kube-system`."""
    take_over: bool = False
    """Take over every object that was copied from another installation, as after a disaster."""
    deletion_policy: Literal["delete", "retain", "protect"] = "delete"
    """For objects that state none, in namespaces that state none."""
    successor_within: float = 3.0
    """Seconds for which a deleted object keeps its data, in case it is being renamed. Some tools delete the
    old object just before they create the new one."""
    lease: str = ""
    """The name of a Lease. With one, reconciles run only while this process holds it."""
    lease_namespace: str = ""
    """By default the pod's, or that of the kubeconfig's context."""
    controller_ring: str = ""
    """With `shard`: the ControllerRing whose sharder divides the objects between processes."""
    shard: str = ""
    """This process's name in that ring, and that of its Lease."""
    workers: int = 32
    """Reconciles at once, for each controller."""
    startup_rate: float = 100.0
    """How many settled objects a second each controller checks one by one after a start. 0 is no limit."""
    audit_every: float = 0.0
    """Seconds between leak audits. 0 is none; `tenure run` has its own default."""
    time_scale: float = 1.0
    """Multiplies windows, timers and backoff. Below 1 it is for tests, whose providers settle fast."""
    drain_seconds: float = 20.0
    """How long running reconciles may take to end at shutdown."""

    def __post_init__(self) -> None:
        Selector(self.selector)
        if self.deletion_policy not in ("delete", "retain", "protect"):
            raise ValueError(f"deletion_policy is delete, retain or protect, not {self.deletion_policy!r}")

    @property
    def label_flags(self) -> list[str]:
        """The flags that limit by label which objects are served."""
        given = {"--watch-filter": self.watch_filter, "--selector": self.selector}
        return [f"{name}={value}" for name, value in given.items() if value]

    def selects(self, labels: Mapping[str, str]) -> bool:
        if self.watch_filter and labels.get(WATCH_FILTER_LABEL) != self.watch_filter:
            return False
        return not self.selector or Selector(self.selector).matches(labels)


def lease_name(stem: str, settings: Settings) -> str:
    """Differs between instances that serve different objects."""
    scope = f"{settings.namespace}/{settings.watch_filter}"
    if settings.selector:
        scope += f"/{settings.selector}"
    return stem if scope == "/" else f"{stem}-{hashlib.sha256(scope.encode()).hexdigest()[:8]}"
