"""Real servers as child processes on loopback, which cannot outlive the process that starts them.

Start with `control_plane`, which runs etcd and the API server. `binaries` finds or downloads the programs,
and `process` makes sure that they end.
"""

from tenure.local.conda import conda_prefix
from tenure.local.control_plane import ControlPlane
from tenure.local.database import postgres
from tenure.local.process import Child, ScratchDir

__all__ = ["Child", "ControlPlane", "ScratchDir", "conda_prefix", "postgres"]
