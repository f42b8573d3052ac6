"""The flags of the target, and the three controllers that they shape."""

from __future__ import annotations

from typing import Any

from tenure import Controller, Model, Setup
from tenure.controllers.metal3.data.claims import claim_controller
from tenure.controllers.metal3.data.controller import data_controller
from tenure.controllers.metal3.data.pauses import Pauses
from tenure.controllers.metal3.data.templates import template_controller


class Options(Model):
    beside_upstream: bool = False
    """Serve only templates annotated both tenure.dev/metal3 and cluster.x-k8s.io/paused."""
    enable_bmh_name_based_preallocation: bool = False
    """Name new IPClaims after the host, so that a pool can pin an address to it."""


def _build(options: Options) -> list[Controller[Any]]:
    pauses = Pauses(beside_upstream=options.beside_upstream)
    return [
        template_controller(pauses),
        claim_controller(pauses),
        data_controller(pauses, by_host=options.enable_bmh_name_based_preallocation),
    ]


setup = Setup(Options, _build)
