"""A real control plane, as child processes on loopback."""

from tenure.kube.certificates import Authority
from tenure.local.binaries import Binaries, find_binaries
from tenure.local.conda import conda_prefix
from tenure.local.control_plane import ControlPlane
from tenure.local.process import Child, ScratchDir

__all__ = ["Authority", "Binaries", "Child", "ControlPlane", "ScratchDir", "conda_prefix", "find_binaries"]
