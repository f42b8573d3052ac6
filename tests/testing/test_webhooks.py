"""`run_controllers(webhooks=True)`, and an older version that has a schema."""

import os
import subprocess
from typing import Annotated

import pytest

from tenure import (
    Meta,
    Model,
    Problem,
    Resource,
    Schema,
    Status,
    Version,
    controller,
    defaults,
    replace,
    resource,
    validates,
)
from tenure.kube.admission.offline import validate
from tenure.kube.errors import ApiError
from tenure.kube.files.manifests import Document
from tenure.testing import eventually


class OldSpec(Model):
    litres: Annotated[int, Schema(minimum=1)]
    """How much it holds."""


class OldTank(Resource):
    spec: OldSpec


def renaming(old, new):
    def move(obj):
        obj["spec"][new] = obj["spec"].pop(old)
        return obj

    return move


class TankSpec(Model):
    size: int
    label: str | None = None


V1 = Version("v1", up=renaming("litres", "size"), down=renaming("size", "litres"), model=OldTank)


@resource("tanks.tenure.dev/v2", older=[V1])
class Tank(Resource):
    spec: TankSpec
    status: Status = Status()


@defaults(Tank)
def label_by_name(tank):
    return replace(tank, spec=replace(tank.spec, label=tank.spec.label or tank.name))


@validates(Tank, reads=[Tank])
async def sizes_differ(review):
    others = await review.list(Tank, namespace=review.new.namespace)
    if any(other.spec.size == review.new.spec.size and other.name != review.new.name for other in others):
        return [Problem("spec.size", "is taken")]
    return None


@controller(Tank)
async def tanks(tank, ctx):
    return Status()


def old(name, **spec):
    return {"apiVersion": "tanks.tenure.dev/v1", "kind": "Tank", "metadata": {"name": name}, "spec": spec}


def new(name, size):
    return Tank(metadata=Meta(name=name), spec=TankSpec(size=size))


def test_rules_and_older_versions_hold_from_the_start_until_the_controllers_stop(kube, run_controllers):
    with run_controllers(tanks, webhooks=True):
        kube.create(old("a", litres=5))
        assert kube.get(Tank, "a")["spec"] == {"size": 5, "label": "a"}
        with pytest.raises(ApiError, match=r"spec.size: is taken"):
            kube.create(new("b", 5))
        eventually(lambda: kube.get(Tank, "a")["status"].get("conditions"))
        # The older model lacks `label` and `status`, and a write through it must lose neither.
        written = kube.apply(old("a", litres=6))
        assert written["spec"] == {"litres": 6, "label": "a"} and written["status"]["conditions"]

    assert kube.create(new("b", 6))["spec"] == {"size": 6}
    assert kube.patch(Tank, "a", {"spec": {"size": 7}})["spec"]["size"] == 7


def test_kubectl_knows_the_older_schema_and_shows_a_ready_column(
    kube, run_controllers, control_plane, tmp_path
):
    def kubectl(*arguments):
        command = [control_plane.kubectl, "--kubeconfig", control_plane.kubeconfig, "-n", kube.namespace]
        env = os.environ | {"HOME": str(tmp_path)}
        return subprocess.run([*command, *arguments], capture_output=True, text=True, env=env).stdout

    run_controllers(tanks, webhooks=True)
    with pytest.raises(ApiError, match=r"spec.litres.*greater than or equal to 1"):
        kube.create(old("a", litres=0))
    with pytest.raises(ApiError, match=r"spec.colour: is not a known field"):
        kube.create(old("a", litres=1, colour="red"))
    explain = "explain", "tanks.spec.litres", "--api-version=tanks.tenure.dev/v1"
    eventually(lambda: "How much it holds." in kubectl(*explain))
    kube.create(old("a", litres=1))
    eventually(lambda: kubectl("get", "tanks").split()[:5] == ["NAME", "READY", "AGE", "a", "True"])


def test_validate_checks_an_older_manifest_in_its_own_field_names():
    def fields(**spec):
        return [found.field for found in validate([Document("f", 1, 1, old("a", **spec))], [Tank.__kind__])]

    assert (fields(litres=1), fields(litres=0), fields()) == ([], ["spec.litres"], ["spec.litres"])
