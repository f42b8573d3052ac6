"""Several providers side by side under clusterctl, and the cluster templates."""

import json
import re

import pytest

from tenure.targets import bundled_targets
from tests.support.command import tenure
from tests.support.installed import objects_in

VARIABLES = {
    "CLUSTER_NAME": "web",
    "KUBERNETES_VERSION": "v1.34.0",
    "CONTROL_PLANE_MACHINE_COUNT": "3",
    "WORKER_MACHINE_COUNT": "2",
    "CLUSTER_APIENDPOINT_HOST": "192.0.2.2",
    "IMAGE_URL": "http://images.example.com/node.qcow2",
    "IMAGE_CHECKSUM": "0123",
    "NODE_ADDRESS_START": "192.0.2.10",
    "NODE_ADDRESS_END": "192.0.2.99",
    "NODE_GATEWAY": "192.0.2.1",
    "NODE_DNS_SERVERS": "192.0.2.53,192.0.2.54",
    "NODE_INTERFACE": "eth0",
    "OPENSTACK_CLOUD": "lab",
    "OPENSTACK_CLOUD_YAML_B64": "e30=",
    "OPENSTACK_EXTERNAL_NETWORK_ID": "0b6a3f6e-5c1d-4a7e-9f20-3d8c1b2a4e5f",
    "OPENSTACK_DNS_NAMESERVERS": "192.0.2.1,192.0.2.2",
    "OPENSTACK_IMAGE_NAME": "24.04",
    "OPENSTACK_CONTROL_PLANE_MACHINE_FLAVOR": "4",
    "OPENSTACK_NODE_MACHINE_FLAVOR": "small",
}


def provider(folder, target, *flags):
    result = tenure("manifests", target, "--image=a", "--format=clusterctl", f"--output-dir={folder}", *flags)
    assert result.returncode == 0, result.stderr
    return {path.name: path.read_text() for path in folder.iterdir()}


def filled(text):
    """As clusterctl fills in `${NAME}` and `${NAME:=default}`."""
    return re.sub(r"\$\{(\w+)(?::=([^}]*))?\}", lambda m: VARIABLES[m[1]] if m[2] is None else m[2], text)


def test_no_two_providers_share_a_namespace_or_a_name(tmp_path):
    namespaces, labels = [], []
    for target in bundled_targets():
        files = provider(tmp_path / target, target)
        [objects] = [objects_in(text) for name, text in files.items() if name.endswith("-components.yaml")]
        namespaces += {obj["metadata"].get("namespace") for obj in objects} - {None}
        labels += {obj["metadata"]["labels"]["cluster.x-k8s.io/provider"] for obj in objects}
        assert ("cluster-template.yaml" in files) is (target in ("metal3", "openstack"))
    assert namespaces == [f"tenure-{target}-system" for target in bundled_targets()]
    assert len(set(labels)) == len(labels) == len(namespaces)


def test_a_name_too_long_for_a_providers_label_is_refused(tmp_path):
    flags = "--image=a", "--format=clusterctl", f"--output-dir={tmp_path}", f"--name={'a' * 49}"
    assert "pass a shorter --name" in tenure("manifests", "ipam", *flags).stderr


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ("metal3", ["cluster-template"]),
        ("openstack", ["cluster-template"]),
        ("openstack", ["cluster-template-topology", "clusterclass-tenure-openstack"]),
    ],
)
def test_a_cluster_template_is_valid_and_holds_all_that_it_refers_to(tmp_path, target, names):
    files = provider(tmp_path, target)
    objects = [obj for name in names for obj in objects_in(filled(files[f"{name}.yaml"]))]
    ours = [obj for obj in objects if obj["kind"].startswith(("OpenStack", "Metal3", "IPPool"))]
    result = tenure("validate", target, "-f", "-", "-o", "json", input="\n---\n".join(map(json.dumps, ours)))
    assert (result.returncode, json.loads(result.stdout)["findings"], len(ours) > 1) == (0, [], True)

    def references(value):
        if isinstance(value, dict) and {"kind", "name"} <= value.keys():
            yield value["kind"], value["name"]
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from references(inner)

    named = set(references(objects))
    assert len(named) >= 4 and named <= {(obj["kind"], obj["metadata"]["name"]) for obj in objects}
