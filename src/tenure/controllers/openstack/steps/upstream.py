"""Upstream's manager, which serves every machine, server and pool, and every cluster without `managed-by`."""

from __future__ import annotations

from tenure.controllers.capi.upstream import UpstreamManager

LEASE = "controller-leader-election-capo"
UPSTREAM_INSTALLED = "UpstreamInstalled"


class Upstream(UpstreamManager):
    def __init__(self, *, ignored: bool) -> None:
        objects = "machines, and clusters that are not annotated cluster.x-k8s.io/managed-by=tenure,"
        super().__init__("Cluster API Provider OpenStack", LEASE, objects, ignored=ignored)
