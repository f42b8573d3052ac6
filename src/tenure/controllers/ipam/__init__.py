"""Cluster API IPAM: the target `ipam`.

Start with `claims`, the life cycle that every provider shares. `incluster/`, `netbox/` and `infoblox/` each
choose the addresses for one kind of pool. Other providers import from `providers`.
"""

from tenure.controllers.ipam import admission
from tenure.controllers.ipam.incluster.controllers import (
    global_ip_pools,
    global_prefix_pools,
    incluster_claims,
    ip_pools,
    prefix_pools,
)
from tenure.controllers.ipam.infoblox.controllers import infoblox_claims, infoblox_instances, infoblox_pools
from tenure.controllers.ipam.netbox.controllers import netbox_claims, netbox_pools

__all__ = [
    "admission",
    "global_ip_pools",
    "global_prefix_pools",
    "incluster_claims",
    "infoblox_claims",
    "infoblox_instances",
    "infoblox_pools",
    "ip_pools",
    "netbox_claims",
    "netbox_pools",
    "prefix_pools",
]
