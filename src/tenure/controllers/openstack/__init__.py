"""Clusters and machines on OpenStack, compatible with Cluster API's provider. See docs/openstack.md.

`target` builds the controllers in `clusters/`, `machines/`, `servers/` and `pools/`. Those ask `drivers/` for
resources, and `cloud/` makes the requests.
"""

from tenure.controllers.openstack import webhooks
from tenure.controllers.openstack.target import setup

__all__ = ["setup", "webhooks"]
