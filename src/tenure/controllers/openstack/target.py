"""The `openstack` target and its flags."""

from __future__ import annotations

import asyncio
import importlib

from tenure import Model, Setup, TenureError
from tenure.controllers.openstack.clusters import cluster_controller


class Options(Model):
    beside_upstream: bool = False
    """Serve only OpenStackClusters annotated cluster.x-k8s.io/managed-by=tenure, which upstream ignores."""


async def check(options: Options) -> None:
    try:
        await asyncio.to_thread(importlib.import_module, f"{__package__}.cloud.session")
    except ImportError:
        raise TenureError(
            "the openstack target needs openstacksdk; run: pip install 'tenure[openstack]'"
        ) from None


setup = Setup(
    Options, lambda options: [cluster_controller(beside_upstream=options.beside_upstream)], check=check
)
