"""Clusters and machines on OpenStack, compatible with Cluster API's provider.

See docs/providers/openstack.md.
"""

from tenure.controllers.openstack import webhooks
from tenure.controllers.openstack.target import setup

__all__ = ["setup", "webhooks"]
