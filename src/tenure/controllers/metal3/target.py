"""The flags of the target, and the controllers that they shape."""

from __future__ import annotations

import os
import sys
from typing import Any

from tenure import Controller, Model, Serve, Setup, from_json, to_json
from tenure.controllers.metal3.addresses.claims import claim_controllers
from tenure.controllers.metal3.addresses.leftovers import leftover_controllers
from tenure.controllers.metal3.addresses.pools import pool_controller
from tenure.controllers.metal3.clusters.controller import cluster_controller
from tenure.controllers.metal3.clusters.labels import label_controller
from tenure.controllers.metal3.data.claims import claim_controller
from tenure.controllers.metal3.data.controller import data_controller
from tenure.controllers.metal3.data.pauses import Pauses
from tenure.controllers.metal3.data.templates import template_controller
from tenure.controllers.metal3.machines.controller import machine_controller
from tenure.controllers.metal3.machines.reuse import reservation_controller
from tenure.controllers.metal3.neighbours.upstream import Upstream
from tenure.controllers.metal3.remediation.controller import remediation_controller
from tenure.controllers.metal3.simulator.cluster_api import cluster_api_controllers
from tenure.controllers.metal3.simulator.hosts import simulated_hosts


class Options(Model):
    data_only: bool = False
    """Serve only data templates, claims and data. Upstream keeps the other kinds and their CRDs."""
    beside_upstream: bool = False
    """Like --data-only, for templates annotated both tenure.dev/metal3 and cluster.x-k8s.io/paused."""
    ignore_upstream_lease: bool = False
    """Serve every kind without checking that upstream's managers have no Lease."""
    enable_bmh_name_based_preallocation: bool = False
    """Name new IPClaims after the host, so that a pool can pin an address to it."""
    fast_track: bool = False
    """Leave a released host switched on, unless its cleaning is disabled. So does CAPM3_FAST_TRACK=true."""

    @property
    def serves_machines(self) -> bool:
        return not (self.data_only or self.beside_upstream)


class _Simulated(Options):
    workload_service: str = ""
    """Starts the workload cluster when it is asked for that cluster's kubeconfig."""


def _build(options: Options) -> list[Controller[Any]]:
    pauses = Pauses(beside_upstream=options.beside_upstream)
    controllers: list[Controller[Any]] = [
        template_controller(pauses),
        claim_controller(pauses),
        data_controller(
            pauses, by_host=options.enable_bmh_name_based_preallocation, outlasts_host=options.serves_machines
        ),
    ]
    if options.serves_machines:
        upstream = Upstream(ignored=options.ignore_upstream_lease)
        fast_track = options.fast_track or os.environ.get("CAPM3_FAST_TRACK") == "true"
        controllers += [
            cluster_controller(upstream),
            label_controller(upstream),
            machine_controller(upstream, fast_track=fast_track),
            reservation_controller(upstream),
            remediation_controller(upstream),
            pool_controller(upstream),
            *claim_controllers(upstream),
            *leftover_controllers(upstream),
        ]
    if isinstance(options, _Simulated):
        controllers += [simulated_hosts, *cluster_api_controllers(options.workload_service)]
    return controllers


def _local(options: Options, serve: Serve) -> Options:
    if not options.serves_machines:
        return options
    url = serve(
        "a workload cluster", lambda port: [sys.executable, "-m", "tenure.local.on_demand", str(port)]
    )
    return from_json(to_json(options) | {"workloadService": url}, _Simulated)


setup = Setup(Options, _build, local=_local)
