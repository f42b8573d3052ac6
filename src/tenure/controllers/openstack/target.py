"""The `openstack` target and its flags."""

from __future__ import annotations

import asyncio
import importlib
from typing import Any

from tenure import Controller, Model, Setup, TenureError
from tenure.controllers.openstack.clusters.controller import cluster_controller
from tenure.controllers.openstack.machines.controller import machine_controller
from tenure.controllers.openstack.machines.templates import template_controller
from tenure.controllers.openstack.pools.claims import address_controller
from tenure.controllers.openstack.pools.controller import pool_controller
from tenure.controllers.openstack.servers.controller import server_controller
from tenure.controllers.openstack.steps.upstream import Upstream


class Options(Model):
    beside_upstream: bool = False
    """Serve no machines, and only OpenStackClusters annotated cluster.x-k8s.io/managed-by=tenure."""
    ignore_upstream_lease: bool = False
    """Serve machines and all clusters without checking that upstream's manager has no Lease."""


def controllers(options: Options) -> list[Controller[Any]]:
    if options.beside_upstream:
        return [cluster_controller(None)]
    upstream = Upstream(ignored=options.ignore_upstream_lease)
    return [
        cluster_controller(upstream),
        machine_controller(upstream),
        server_controller(upstream),
        template_controller(upstream),
        pool_controller(upstream),
        address_controller(upstream),
    ]


async def check(options: Options) -> None:
    try:
        await asyncio.to_thread(importlib.import_module, f"{__package__}.cloud.session")
    except ImportError:
        raise TenureError(
            "the openstack target needs openstacksdk; run: pip install 'tenure[openstack]'"
        ) from None


setup = Setup(Options, controllers, check=check)
