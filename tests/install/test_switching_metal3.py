"""Both ways of taking over from upstream's data controllers, as in docs/providers/metal3-data.md."""

import pytest

from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate
from tenure.kube.schema.crd import crd_for
from tenure.local import ControlPlane
from tenure.targets import kinds_of, load_targets
from tenure.testing import eventually
from tests.support import metal3
from tests.support.crds import serving_only
from tests.support.installed import Installed

OLD = f"{metal3.INFRA}/v1beta1"
MODELS = Metal3DataTemplate, Metal3DataClaim, Metal3Data


@pytest.fixture
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


def as_upstream_leaves_them(kube, version):
    """A template, and a machine that has index 3 and a Secret that this template would not render."""

    def create(body, **changes):
        return kube.create(body | {"apiVersion": version} | changes)

    spec = metal3.PLAIN | ({"clusterName": "c", "templateReference": "earlier"} if version == OLD else {})
    create(metal3.template(spec, finalizers=[metal3.TEMPLATE_FINALIZER]))
    machine = kube.create(metal3.cluster(), *metal3.machine("a"))
    finalizers = [metal3.MACHINE_FINALIZER, metal3.CLAIM_FINALIZER]
    owners = [metal3.owner(machine, controller=True)]
    claim = create(metal3.claim("a", finalizers=finalizers, ownerReferences=owners))
    metadata = {
        "labels": metal3.LABELS,
        "finalizers": [metal3.CLAIM_FINALIZER, metal3.DATA_FINALIZER],
        "ownerReferences": [metal3.owner(claim, controller=True), metal3.owner(machine)],
    }
    data = create(metal3.data(3, "a", {"metaData": {"name": "a-metadata"}}, **metadata))
    kube.patch("Metal3Data", "t-3", {"status": {"ready": True}}, status=True)
    metadata = {"name": "a-metadata", "ownerReferences": [metal3.owner(data, controller=True)]}
    secret = {"metadata": metadata, "type": f"{metal3.INFRA}/secret", "stringData": {"metaData": "i: kept"}}
    kube.create({"apiVersion": "v1", "kind": "Secret", **secret})


def delete_everything(kube):
    kube.patch(Metal3DataClaim, "a", {"metadata": {"finalizers": [metal3.CLAIM_FINALIZER]}})
    for model, name in (Metal3DataTemplate, "t"), (Metal3DataClaim, "a"), (Metal3DataClaim, "b"):
        kube.delete(model, name)
    eventually(lambda: not any(kube.list(kind) for kind in (*MODELS, "Secret")))


def test_indexes_and_secrets_stay_and_old_objects_finish_deleting(control_plane, kube, tmp_path):
    kinds = kinds_of(load_targets([metal3.DATA_ONLY]))
    stand_ins = [crd_for(kind) for kind in kinds if kind.origin == "foreign"]
    kube.install_crds(*stand_ins, *(serving_only(model.__kind__, "v1beta1") for model in MODELS))
    as_upstream_leaves_them(kube, OLD)

    with Installed(control_plane, tmp_path, "metal3", "--data-only") as installed:
        installed.start()
        old_path = f"/apis/{OLD}/namespaces/{kube.namespace}/metal3datatemplates/t"
        eventually(lambda: kube.request("GET", old_path).get("status", {}).get("indexes") == {"a": 3})
        assert kube.request("GET", old_path)["spec"]["templateReference"] == "earlier"
        assert kube.get(Metal3DataTemplate, "t")["status"]["indexes"] == [{"name": "a", "index": 3}]

        kube.create(*metal3.machine("b"), metal3.claim("b") | {"apiVersion": OLD})
        assert (metal3.rendered(kube, "b")["i"], metal3.rendered(kube, "a")) == ("0", {"i": "kept"})

        delete_everything(kube)
    assert installed.denials() == []


def test_annotating_a_template_and_its_data_hands_them_over(control_plane, kube, tmp_path):
    kinds = kinds_of(load_targets([metal3.DATA_ONLY]))
    stand_ins = [crd_for(kind) for kind in kinds if kind.origin == "foreign"]
    kube.install_crds(*stand_ins, *(serving_only(model.__kind__, "v1beta2") for model in MODELS))
    as_upstream_leaves_them(kube, f"{metal3.INFRA}/v1beta2")
    flags = "--beside-upstream", "--no-crds", "--webhooks=off"

    with Installed(control_plane, tmp_path, "metal3", *flags) as installed:
        process = installed.start()
        before = [kube.list(model) for model in MODELS]
        eventually(lambda: process.log.read_text().count("left to upstream") >= 2)
        assert [kube.list(model) for model in MODELS] == before

        fence = {"metadata": {"annotations": {metal3.PAUSED: "", "tenure.dev/metal3": ""}}}
        kube.patch(Metal3DataTemplate, "t", fence)
        kube.patch(Metal3Data, "t-3", fence)
        eventually(
            lambda: metal3.status(kube, Metal3DataClaim, "a").get("renderedData", {}).get("name") == "t-3"
        )
        kube.create(*metal3.machine("b"), metal3.claim("b"))
        assert (metal3.rendered(kube, "b")["i"], metal3.rendered(kube, "a")) == ("0", {"i": "kept"})

        delete_everything(kube)
    assert installed.denials() == []
