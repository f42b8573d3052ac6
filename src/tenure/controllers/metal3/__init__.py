"""Metal3's data templates, claims and rendered Secrets: the target `metal3`.

`target` builds the controllers in `data/`. They fill the kinds of `models/` with the documents from
`rendering/`.
"""

from tenure.controllers.metal3 import admission
from tenure.controllers.metal3.target import setup

__all__ = ["admission", "setup"]
