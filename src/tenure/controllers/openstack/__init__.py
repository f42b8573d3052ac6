"""Clusters and machines on OpenStack, compatible with Cluster API's provider.

`target` builds the controllers in `clusters/`, `machines/`, `servers/` and `pools/`. Those ask `drivers/` for
resources, and `cloud/` makes the requests. See docs/providers/openstack.md.
"""

from tenure.controllers.openstack import webhooks
from tenure.controllers.openstack.target import setup

__all__ = ["setup", "webhooks"]
