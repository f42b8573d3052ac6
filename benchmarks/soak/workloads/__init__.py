"""What is churned, by name."""

from benchmarks.soak.workloads.aws import Aws
from benchmarks.soak.workloads.ipam import InCluster, Infoblox, NetBox
from benchmarks.soak.workloads.metal3 import Metal3
from benchmarks.soak.workloads.openstack import OpenStack

WORKLOADS = {each.name: each for each in (InCluster, NetBox, Infoblox, Aws, OpenStack, Metal3)}
