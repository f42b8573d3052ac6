"""All that another address provider imports from here. See docs/write/address-providers.md."""

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import Lease, Pools, provider
from tenure.controllers.ipam.outside import lease, pool_controller, wait_if_unready, waiting_for_room
from tenure.controllers.ipam.subnets import Subnet

__all__ = [
    "IPAddress",
    "IPAddressClaim",
    "Lease",
    "Pools",
    "Subnet",
    "lease",
    "pool_controller",
    "provider",
    "wait_if_unready",
    "waiting_for_room",
]
