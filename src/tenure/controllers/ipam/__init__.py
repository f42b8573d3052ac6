"""Cluster API IPAM: the target `ipam`."""

from tenure.controllers.ipam.incluster.controllers import (
    global_ip_pools,
    global_prefix_pools,
    incluster_claims,
    ip_pools,
    prefix_pools,
)

__all__ = ["global_ip_pools", "global_prefix_pools", "incluster_claims", "ip_pools", "prefix_pools"]
