"""Real servers as child processes on loopback, which cannot outlive the process that starts them."""

from tenure.local.conda import conda_prefix
from tenure.local.control_plane import ControlPlane
from tenure.local.database import postgres
from tenure.local.process import Child, ScratchDir

__all__ = ["Child", "ControlPlane", "ScratchDir", "conda_prefix", "postgres"]
