"""One machine with a root volume, made and torn down on the real services of the lab."""

import contextlib

from tenure.explorer import Apply, Controllers, Provider, Scenario, Wait
from tests.scenarios.openstack import CLOUDS
from tests.support.openstack import lab
from tests.support.openstack.clusters import capi_cluster, manifest, secret
from tests.support.openstack.machines import (
    MACHINE,
    NO_ADDRESS,
    SMALL,
    body,
    bootstrap,
    capi_machine,
    make_network,
)


@contextlib.contextmanager
def project(namespace):
    made = lab.shared_lab().project()
    network = make_network(made)
    kinds = ("servers", "volumes", "ports")
    yield Provider(
        url=made.lab.urls,
        reads="/auth/tokens",
        resources=lambda: {f"{kind}/{each['id']}": None for kind in kinds for each in made.own(kind)},
        variables={"user": made.name, "password": made.lab.password, "net": network["name"]},
    )


_cluster = manifest(
    "web",
    {"annotations": {"tenure.dev/cluster": "web"}},
    network={"filter": {"name": "$net"}},
    **NO_ADDRESS,
)
_machine = body(
    MACHINE, "node", SMALL | {"rootVolume": {"sizeGiB": 1}}, {"annotations": {"tenure.dev/machine": "node"}}
)
_objects = secret(CLOUDS), bootstrap(), capi_cluster(), _cluster, capi_machine("node"), _machine

scenario = Scenario(
    subject=Controllers("openstack", time_scale=0.1),
    provider=project,
    patience=40,
    steps=[*map(Apply, _objects), Wait(MACHINE, "node")],
)
