"""Metal3's data templates, claims and rendered Secrets: the target `metal3`."""

from tenure.controllers.metal3 import admission
from tenure.controllers.metal3.target import setup

__all__ = ["admission", "setup"]
