"""examples/secret_copier takes over from the kopf operator beside it."""

import os
import sys
from pathlib import Path

import pytest

from tenure import Meta, Namespace, Secret, from_json
from tenure.local import Child, ControlPlane
from tenure.testing import eventually
from tests.support.objects import finalizers, wait_until_gone

EXAMPLE = Path(__file__).parents[2] / "examples/secret_copier"
LABEL, COPY_OF = "example.com/copy", "example.com/copy-of"
DATA = {"token": b"first", "spare": b"second"}


@pytest.fixture(scope="module")
def control_plane():
    """Its own, as these operators write to every namespace."""
    with ControlPlane() as plane:
        yield plane


def test_takeover_from_kopf_rewrites_no_copy_and_leaks_none(kube, control_plane, run_controllers, tmp_path):
    def copies(name):
        found = (from_json(each, Secret) for each in kube.list(Secret, namespace=""))
        return {s.namespace: s for s in found if s.metadata.annotations.get(COPY_OF) == f"shared/{name}"}

    def everywhere(name, data):
        wanted = {each["metadata"]["name"] for each in kube.list(Namespace)} - {"shared"}
        wanted -= {"own"} if name == "contested" else set()
        assert {namespace: copy.data for namespace, copy in copies(name).items()} == dict.fromkeys(
            wanted, data
        )
        return {copy.metadata.uid for copy in copies(name).values()}

    kube.create(*(Namespace(metadata=Meta(name=name)) for name in ("shared", "own")))
    strangers = kube.create(Secret(metadata=Meta(name="contested"), data={"token": b"x"}), namespace="own")
    kube.namespace, names = "shared", ["kept", "contested", "deleted", "edited", "unlabelled"]
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "-A", EXAMPLE / "kopf_copier.py"]
    env = {"KUBECONFIG": str(control_plane.kubeconfig), "HOME": str(tmp_path)}
    env["PATH"] = f"{control_plane.kubectl.parent}{os.pathsep}{os.defpath}"
    with Child(command, log=tmp_path / "kopf.log", env=env) as kopf:
        # Sources come second, or kopf's handlers for namespaces and for Secrets would race and retry.
        count = len(kube.list(Namespace))
        kopf.wait_until(lambda: kopf.output().count("Creation is processed") >= count)
        kube.create(*(Secret(metadata=Meta(name=name, labels={LABEL: ""}), data=DATA) for name in names))
        kopf.wait_until(lambda: all(f"[shared/{n}] Creation is processed" in kopf.output() for n in names))
    made = {name: everywhere(name, DATA) for name in names}

    # No operator runs now.
    kube.delete(Secret, "deleted")
    kube.patch(Secret, "edited", {"data": {"spare": None}})
    kube.patch(Secret, "unlabelled", {"metadata": {"labels": None}})
    assert finalizers(kube.get(Secret, "deleted")) and copies("deleted")

    run_controllers(EXAMPLE / "secret_copier.py", namespace="")
    wait_until_gone(kube, Secret, "deleted")
    assert not copies("deleted")
    eventually(lambda: not copies("unlabelled") and not finalizers(kube.get(Secret, "unlabelled")))
    assert eventually(lambda: everywhere("edited", {"token": b"first"})) == made["edited"]
    for name in "kept", "contested":
        eventually(
            lambda n=name: all("tenure.dev/owner" in c.metadata.annotations for c in copies(n).values())
        )
        assert everywhere(name, DATA) == made[name]

    kube.create(Namespace(metadata=Meta(name="z-new")))
    kube.patch(Secret, "kept", {"data": {"spare": None}})
    assert eventually(lambda: everywhere("kept", {"token": b"first"})) > made["kept"]
    eventually(lambda: everywhere("contested", DATA))

    for name in names:
        kube.delete(Secret, name)
    wait_until_gone(kube, Secret)
    assert [left["metadata"] for left in kube.list(Secret, namespace="")] == [strangers["metadata"]]
