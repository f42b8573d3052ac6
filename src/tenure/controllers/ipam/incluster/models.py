"""The four in-cluster pool kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from tenure import Column, Model, Problem, Resource, resource
from tenure.controllers.capi.ipam import GROUP
from tenure.controllers.ipam.incluster.layout import Layout, address_layout, prefix_layout
from tenure.controllers.ipam.incluster.specs import AddressPoolSpec, PrefixPoolSpec
from tenure.controllers.ipam.incluster.v1alpha1 import V1ALPHA1

R = TypeVar("R", bound=Resource)


class Counts(Model):
    """How full the pool is. A prefix pool counts blocks."""

    total: int
    """How many the spec allows, up to the largest 64-bit integer."""
    used: int
    """How many IPAddresses name this pool."""
    free: int
    """How many more claims can be served."""
    out_of_range: int
    """How many are in use although the spec does not allow them."""


class PoolStatus(Model):
    """What the controller last counted."""

    ip_addresses: Counts | None = None


class AddressPool(Resource):
    spec: AddressPoolSpec
    status: PoolStatus = PoolStatus()

    @property
    def layout(self) -> Layout:
        return address_layout(self.spec)

    def problems(self) -> Iterable[Problem]:
        return self.layout.problems


class PrefixPool(Resource):
    spec: PrefixPoolSpec
    status: PoolStatus = PoolStatus()

    @property
    def layout(self) -> Layout:
        return prefix_layout(self.spec)

    def problems(self) -> Iterable[Problem]:
        return self.layout.problems


Pool = AddressPool | PrefixPool


def _pool(source: str, *, namespaced: bool) -> Callable[[type[R]], type[R]]:
    counts = [Column(n, f".status.ipAddresses.{n.lower()}", "integer") for n in ("Total", "Free", "Used")]
    return resource(
        f"{GROUP}/v1alpha2",
        namespaced=namespaced,
        categories=["cluster-api"],
        columns=[Column(source.title(), f".spec.{source}"), *counts],
        older=[V1ALPHA1] if source == "addresses" else [],
        labels={"clusterctl.cluster.x-k8s.io/move-hierarchy": ""},
    )


@_pool("addresses", namespaced=True)
class InClusterIPPool(AddressPool):
    """Addresses for the claims of one namespace."""


@_pool("addresses", namespaced=False)
class GlobalInClusterIPPool(AddressPool):
    """Addresses for the claims of every namespace."""


@_pool("prefixes", namespaced=True)
class InClusterPrefixPool(PrefixPool):
    """IPv6 prefixes for the claims of one namespace."""


@_pool("prefixes", namespaced=False)
class GlobalInClusterPrefixPool(PrefixPool):
    """IPv6 prefixes for the claims of every namespace."""
