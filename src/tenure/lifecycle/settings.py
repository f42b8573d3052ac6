"""What the operator of a process decides, as opposed to the author of a controller."""

from __future__ import annotations

import dataclasses
import hashlib

WATCH_FILTER_LABEL = "cluster.x-k8s.io/watch-filter"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    namespace: str = ""
    """Serve this namespace only."""
    watch_filter: str = ""
    """Serve only objects whose label `cluster.x-k8s.io/watch-filter` has this value."""
    installation: str = ""
    """What makes markers differ between clusters. By default the UID of `kube-system`."""
    take_over: bool = False
    """Take over every object that was copied from another installation, as after a disaster."""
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
    """How many settled objects a second each controller with drivers checks after a start. 0 is no limit."""
    time_scale: float = 1.0
    """Multiplies windows, timers and backoff. Below 1 it is for tests, whose providers settle fast."""
    drain_seconds: float = 20.0
    """How long running reconciles may take to end at shutdown."""


def lease_name(stem: str, settings: Settings) -> str:
    """Differs between instances that serve different objects."""
    scope = f"{settings.namespace}/{settings.watch_filter}"
    return stem if scope == "/" else f"{stem}-{hashlib.sha256(scope.encode()).hexdigest()[:8]}"
