"""A whole OpenStack cluster, made and torn down on the real services of the lab. Each plan has a project."""

import contextlib

from tenure.explorer import Apply, CloningProvider, Controllers, Scenario, Wait
from tests.support.openstack import lab
from tests.support.openstack.clusters import BALANCED, KIND, capi_cluster, manifest, secret


@contextlib.contextmanager
def project(namespace):
    made = lab.shared_lab().project()

    def clone(id):
        collection, original = id.partition("/")[0], made.everything()[id]
        if collection in ("networks", "routers", "security_groups"):
            copy = made.create(
                collection, name=f"copy of {original['name']}", description=original["description"]
            )
            made.call("PUT", collection, f"/{copy['id']}/tags", {"tags": original["tags"]})

    yield CloningProvider(
        clone=clone,
        url=made.lab.urls,
        reads="/auth/tokens",
        resources=lambda: dict.fromkeys(made.everything()),
        variables={"user": made.name, "password": made.lab.password},
    )


CLOUDS = """
clouds:
  lab:
    auth: {auth_url: "$identity", username: $user, password: "$password", project_name: $user}
    region_name: RegionOne
"""


def scenario_for(spec, patience):
    cluster = manifest("web", {"annotations": {"tenure.dev/cluster": "web"}}, **spec)
    return Scenario(
        subject=Controllers("openstack", time_scale=0.1),
        provider=project,
        patience=patience,
        steps=[Apply(secret(CLOUDS)), Apply(capi_cluster()), Apply(cluster), Wait(KIND, "web")],
    )


scenario = scenario_for(BALANCED | {"managedSecurityGroups": {}}, patience=40)
