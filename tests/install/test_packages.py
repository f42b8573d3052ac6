"""The other forms of an installation: the chart, clusterctl's files, the image, a wheel and a git URL."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tenure.local import ControlPlane, conda_prefix
from tenure.targets import bundled_targets
from tenure.testing.kube import Kube
from tests.support.command import tenure
from tests.support.installed import manifests, objects_in

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/tenure-ipam"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def helm(tmp_path):
    program = conda_prefix("helm", ["kubernetes-helm 4.*"]) / "bin/helm"
    return lambda *arguments: run(program, *arguments, env={"HOME": str(tmp_path), "KUBECONFIG": os.devnull})


@pytest.mark.parametrize("target", bundled_targets())
def test_installation_is_locked_down_and_has_no_wildcard(target):
    objects = {obj["kind"]: obj for obj in manifests(target, "--image=a", "--namespace=b")}
    assert "*" not in json.dumps([objects["ClusterRole"], objects["Role"]])
    assert objects.keys() >= {"CustomResourceDefinition", "PodDisruptionBudget", "Service", "ServiceAccount"}
    [container] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert "runAsUser" not in json.dumps(objects["Deployment"]), "OpenShift assigns the user"
    assert container["lifecycle"]["preStop"]["sleep"]
    for kind in ("Namespace", "CustomResourceDefinition"):
        assert objects[kind]["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


@pytest.mark.parametrize("target", ["ipam", "metal3", "openstack", "aws"])
def test_clusterctl_sees_every_cluster_api_kind_and_takes_the_pools_along(target):
    crds = [*manifests(target, "--image=a"), *objects_in(tenure("crds", target).stdout)]
    for crd in (obj for obj in crds if obj["kind"] == "CustomResourceDefinition"):
        labels, is_pool = crd["metadata"].get("labels", {}), crd["spec"]["names"]["kind"].endswith("Pool")
        assert ("clusterctl.cluster.x-k8s.io" in labels) is (target != "aws")
        assert ("clusterctl.cluster.x-k8s.io/move-hierarchy" in labels) is (is_pool and target != "openstack")
        assert "Delete=false" in crd["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]


@pytest.mark.parametrize(
    ("given", "written"),
    [("a:1", "docker.io/library/a:1"), ("me/a", "docker.io/me/a"), ("localhost:5000/a", "localhost:5000/a")],
)
def test_clusterctl_gets_the_image_with_its_registry(tmp_path, given, written):
    tenure("manifests", "metal3", f"--image={given}", "--format=clusterctl", f"--output-dir={tmp_path}")
    assert f"image: {written}\n" in (tmp_path / "infrastructure-components.yaml").read_text()


def test_clusterctl_accepts_the_plural_of_every_metal3_kind(tmp_path):
    tenure("manifests", "metal3", "--image=a", "--format=clusterctl", f"--output-dir={tmp_path}")
    objects = objects_in((tmp_path / "infrastructure-components.yaml").read_text())
    checked = {
        obj["spec"]["names"]["kind"]: obj["spec"]["names"]["plural"]
        for obj in objects
        if obj["kind"] == "CustomResourceDefinition"
        and "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check" not in obj["metadata"]["annotations"]
    }
    # To clusterctl, the plural of Metal3Data is `metal3data`.
    assert "Metal3Data" not in checked and {"Metal3Cluster", "Metal3Machine"} <= checked.keys()
    assert all(plural == f"{kind.lower()}s" for kind, plural in checked.items())


def test_openstack_is_an_infrastructure_provider_whose_crds_name_their_contract(tmp_path):
    tenure("manifests", "openstack", "--image=a", "--format=clusterctl", f"--output-dir={tmp_path}")
    objects = objects_in((tmp_path / "infrastructure-components.yaml").read_text())
    labels = {obj["metadata"]["name"].partition(".")[0]: obj["metadata"]["labels"] for obj in objects}
    assert {each["cluster.x-k8s.io/provider"] for each in labels.values()} == {
        "infrastructure-tenure-openstack"
    }
    for name in ("clusters", "clustertemplates", "machines", "machinetemplates"):
        assert labels[f"openstack{name}"]["cluster.x-k8s.io/v1beta2"] == "v1beta2"


def test_cert_manager_form_mounts_the_certificate_and_needs_no_right_to_the_configurations():
    objects = {
        obj["kind"]: obj for obj in manifests("ipam", "--image=a", "-n", "b", "--webhooks=cert-manager")
    }
    [_, volume] = objects["Deployment"]["spec"]["template"]["spec"]["volumes"]
    assert volume["secret"]["secretName"] == objects["Certificate"]["spec"]["secretName"]
    assert objects["ValidatingWebhookConfiguration"]["metadata"]["annotations"] == {
        "cert-manager.io/inject-ca-from": "b/tenure-ipam"
    }
    assert "admissionregistration" not in json.dumps(objects["ClusterRole"])


def test_flags_of_a_target_are_passed_on():
    objects = {
        obj["kind"]: obj
        for obj in manifests("aws", "--aws-region", "eu-west-1", "--image=a", "--arg=--workers=4")
    }
    arguments = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert arguments[:5] == ["run", "aws", "--aws-region=eu-west-1", "--workers=4", "--leader-elect"]


@pytest.mark.parametrize(("format", "folder"), [("helm", CHART), ("clusterctl", ROOT / "deploy/clusterctl")])
def test_committed_files_are_what_the_command_writes(tmp_path, format, folder):
    arguments = "manifests", "ipam", "--image=tenure:latest", f"--format={format}", f"--output-dir={tmp_path}"
    assert tenure(*arguments).returncode == 0
    assert files_in(tmp_path) == files_in(folder), "run `make deploy`"
    assert "is not empty" in tenure(*arguments).stderr


def test_chart_renders_the_same_objects_and_installs_where_pods_must_be_restricted(helm):
    def bare(value):
        if isinstance(value, list):
            return [bare(item) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {key: bare(item) for key, item in value.items() if key != "helm.sh/resource-policy"}
        return {key: item for key, item in kept.items() if item not in ({}, [])}

    def by_name(objects):
        return {
            (obj["kind"], obj["metadata"]["name"]): bare(obj) for obj in objects if obj["kind"] != "Namespace"
        }

    helm("lint", "--strict", CHART)
    rendered = objects_in(
        helm("template", "a", CHART, "-n", "123", "--set", "image=a:1,extraArgs={--workers=4}")
    )
    expected = by_name(manifests("ipam", "--image=a:1", "--namespace=123"))
    expected["Deployment", "tenure-ipam"]["spec"]["template"]["spec"]["containers"][0]["args"].append(
        "--workers=4"
    )
    assert by_name(rendered) == expected
    on_host = by_name(manifests("ipam", "--image=a", "-n", "b", "--webhook-port=10260", "--host-network"))
    values = "image=a,webhookPort=10260,hostNetwork=true"
    assert by_name(objects_in(helm("template", "a", CHART, "-n", "b", "--set", values))) == on_host
    pod = on_host["Deployment", "tenure-ipam"]["spec"]["template"]["spec"]
    assert pod["hostNetwork"] and pod["containers"][0]["ports"][-1]["containerPort"] == 10260

    with ControlPlane(controller_manager=False) as plane:
        kube, labels = Kube(plane, "system"), {"pod-security.kubernetes.io/enforce": "restricted"}
        kube.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "system", "labels": labels}}
        )
        helm("install", "a", CHART, "-n", "system", "--kubeconfig", plane.kubeconfig)
        pod = kube.get("Deployment", "tenure-ipam")["spec"]["template"]["spec"]
        kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": pod})
        helm("uninstall", "a", "-n", "system", "--kubeconfig", plane.kubeconfig)
        assert (kube.list("Deployment"), kube.list("InClusterIPPool")) == ([], [])


def test_clusterctl_files_follow_the_provider_contract():
    objects = objects_in((ROOT / "deploy/clusterctl/ipam-components.yaml").read_text())
    assert {obj["metadata"]["labels"]["cluster.x-k8s.io/provider"] for obj in objects} == {"ipam-tenure-ipam"}
    assert [obj["kind"] for obj in objects].count("Namespace") == 1
    series, *older = yaml.safe_load((ROOT / "deploy/clusterctl/metadata.yaml").read_text())["releaseSeries"]
    assert tenure("--version").stdout.startswith(f"tenure {series['major']}.{series['minor']}.")
    assert (0, 1) in [(each["major"], each["minor"]) for each in older]


def test_dockerfile_steps_and_a_git_url_each_give_a_command_that_runs_the_demo(tmp_path):
    """No container engine runs here, so the steps run in a folder, with this Python for the base image's."""
    source, prefix, variables = tmp_path / "source", tmp_path / "opt", dict(os.environ)
    source.mkdir()
    for line in (ROOT / "Dockerfile").read_text().replace("/opt/tenure", str(prefix)).splitlines():
        match line.split(maxsplit=1):
            case ["ARG", setting]:
                variables.update([setting.split("=")])
            case ["COPY", names] if not names.startswith("--from"):
                *sources, target = names.split()
                for name in sources:
                    (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / target)
            case ["RUN", command]:
                command = command.replace("python ", f"{shlex.quote(sys.executable)} ", 1).replace(
                    " --no-cache-dir", ""
                )
                run("sh", "-c", command, cwd=source, env=variables | {"PIP_NO_COMPILE": "0"})
            case ["ENTRYPOINT", words]:
                entry_point = json.loads(words)
    shutil.rmtree(source)
    shutil.copytree(ROOT / "examples/quickstart", tmp_path / "quickstart")
    assert "192.0.2.10" in run(*entry_point, "dev", "ipam", "-f", "quickstart", cwd=tmp_path)

    run(*entry_point, "new", "shop", cwd=tmp_path)
    assert (tmp_path / "shop/Dockerfile").exists()

    run(prefix / "bin/pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert "192.0.2.10" in run(*entry_point, "dev", "ipam", "-f", "quickstart", cwd=tmp_path)
