"""A Cluster API infrastructure provider for bare metal, and its address manager: the target `metal3`.

`target` builds the controllers. Start with `machines/`, which holds the hosts. `data/` fills a machine's
Secrets with the documents from `rendering/`, and `addresses/` serves the pools. `simulator/` is for `tenure
dev`.
"""

from tenure.controllers.metal3 import admission
from tenure.controllers.metal3.target import setup

__all__ = ["admission", "setup"]
