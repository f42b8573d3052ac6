"""Server-side apply sends the conversion webhook fragments of an object: any of its fields may be missing."""

import random
from pathlib import Path

from tenure.kube.files.manifests import read_manifests
from tenure.kube.model.versions import api_versions, convert
from tenure.targets import kinds_of, load_targets
from tenure.webhooks.reviews import conversion

EXAMPLES = Path(__file__).parents[2] / "examples"


def fragment_of(value, choose):
    if isinstance(value, dict):
        return {key: fragment_of(inner, choose) for key, inner in value.items() if choose.random() < 0.7}
    return [fragment_of(item, choose) for item in value] if isinstance(value, list) else value


def test_any_fragment_of_an_example_converts_between_any_versions_and_gets_metadata():
    kinds = kinds_of(load_targets(["ipam", "metal3", "openstack"]))
    converted = {kind.name: kind for kind in kinds if kind.older and kind.origin == "own"}
    folders = [str(EXAMPLES / name) for name in ("quickstart", "metal3", "openstack", "openstack-machines")]
    objects = [each.body for each in read_manifests(folders) if each.body["kind"] in converted]
    assert {"InClusterIPPool", "Metal3DataTemplate", "OpenStackCluster"} <= {obj["kind"] for obj in objects}
    choose = random.Random(1)
    for obj in objects * 100:
        kind = converted[obj["kind"]]
        source, wanted = choose.sample(api_versions(kind), 2)
        fragment = fragment_of(convert(obj, kind, source), choose) | {"apiVersion": source, "kind": kind.name}
        answer = conversion({"desiredAPIVersion": wanted, "objects": [fragment]}, kinds)
        assert answer["result"] == {"status": "Success"}, fragment
        [result] = answer["convertedObjects"]
        assert result["apiVersion"] == wanted and isinstance(result["metadata"], dict)
