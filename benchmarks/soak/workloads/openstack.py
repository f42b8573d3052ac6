"""Whole clusters, each with a load balancer and security groups, on real Keystone, Neutron and Octavia."""

import asyncio
import time

from benchmarks.soak.workloads.workload import Workload, http_faults, markers_in
from tenure.testing.faults import Faults
from tests.support.openstack.clusters import BALANCED, capi_cluster, manifest, secret
from tests.support.openstack.lab import Lab
from tests.support.openstack.project import Project

_LOG_IN_EVERY = 1800


class OpenStack(Workload):
    name, target, lanes, pause = "openstack", "openstack", 2, 3
    can_clone = True

    def start(self, stack):
        self._lab = lab = Lab(stack)
        self._fronts = {"network": Faults(), "load_balancer": Faults()}
        ports = {key: stack.enter_context(front.relay(lab.urls[key])) for key, front in self._fronts.items()}
        self._region = lab.region(**{key: f"http://127.0.0.1:{port}" for key, port in ports.items()})
        self._project, self._logged_in = lab.project(), time.monotonic()
        self._project.create("networks", name="stranger")

    def fixtures(self):
        return [secret(self._project.clouds_yaml(region=self._region))]

    def life(self, name):
        metadata = {"annotations": {"tenure.dev/cluster": name}}
        return [capi_cluster(name), manifest(name, metadata, **BALANCED, managedSecurityGroups={})]

    async def is_ready(self, obj):
        return obj["kind"] == "Cluster" or await super().is_ready(obj)

    async def census(self):
        return {
            id: markers_in(item.get("description") or "", *item.get("tags", ()))
            for id, item in (await asyncio.to_thread(self._everything)).items()
        }

    def _everything(self):
        if time.monotonic() - self._logged_in > _LOG_IN_EVERY:
            self._project, self._logged_in = Project(self._lab, self._project.name), time.monotonic()
        return self._project.everything()

    def clone(self, ids):
        [id] = [id for id in ids if id.startswith("networks/")]
        original, project = self._everything()[id], self._project
        id = project.create("networks", name="copy", description=original["description"])["id"]
        project.call("PUT", "networks", f"/{id}/tags", {"tags": original["tags"]})
        return f"networks/{id}", lambda: self._project.delete("networks", id)

    def faults(self):
        return http_faults(*self._fronts.values())
