"""Floating IPs that the cluster allocated. They have no name, so their description finds them."""

from __future__ import annotations

from collections.abc import Mapping

from tenure import Handle
from tenure.controllers.openstack.drivers.marked import Marked, Want
from tenure.controllers.openstack.marks import stamped
from tenure.controllers.openstack.site import Site


class FloatingIPs(Marked[Want]):
    name = "openstack-floating-ip"
    collection = "floatingips"

    def name_at(self, site: Site) -> str:
        return ""

    def likely(self, at: Handle[Site]) -> Mapping[str, str]:
        return {"description": stamped(at.site.description, at.marker)}
