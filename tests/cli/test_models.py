import subprocess
import sys

import pytest

from tenure import Context, Meta, Owned, Resource, Status, controller, from_json, resource, to_json
from tenure.kube.files.manifests import read_manifests
from tenure.targets import load_module
from tenure.testing import eventually
from tests.support.command import tenure


def generate(folder, name, *arguments):
    done = tenure("models", *arguments)
    assert done.returncode == 0, done.stderr
    (folder / f"{name}.py").write_text(done.stdout)
    return load_module(str(folder / f"{name}.py"))


@pytest.fixture(scope="module")
def builtin(control_plane, tmp_path_factory):
    kinds = "deploy", "Service", "jobs.v1.batch", "CustomResourceDefinition", "ClusterRole"
    folder = tmp_path_factory.mktemp("models")
    return generate(folder, "builtin_kinds", *kinds, "--kubeconfig", str(control_plane.kubeconfig))


@pytest.fixture(scope="module")
def crds(tmp_path_factory):
    path = tmp_path_factory.mktemp("crds") / "crds.yaml"
    path.write_text(tenure("crds", "ipam").stdout)
    return str(path)


@resource("models.example.com/v1")
class Site(Resource):
    status: Status = Status()


def test_built_in_children_are_made_repaired_and_then_left_alone(builtin, kube, run_controllers):
    k, labels = builtin, {"app": "site"}

    def pods(**spec):
        containers = (k.Container(name="web", image="web:1", ports=(k.ContainerPort(container_port=80),)),)
        return k.PodTemplateSpec(metadata=Meta(labels=labels), spec=k.PodSpec(containers=containers, **spec))

    @controller(Site, owns=[k.Deployment, k.Service, Owned(k.Job, immutable=True)])
    async def site(site: Site, ctx: Context) -> Status:
        meta = Meta(name=site.name)
        spec = k.DeploymentSpec(replicas=2, selector=k.LabelSelector(match_labels=labels), template=pods())
        await ctx.owns(k.Deployment(metadata=meta, spec=spec))
        ports = (k.ServicePort(port=80, target_port="web"),)
        await ctx.owns(k.Service(metadata=meta, spec=k.ServiceSpec(selector=labels, ports=ports)))
        await ctx.owns(k.Job(metadata=meta, spec=k.JobSpec(template=pods(restart_policy="Never"))))
        return Status()

    run_controllers(site)
    kube.create(Site(metadata=Meta(name="a")))
    eventually(lambda: from_json(kube.get("Site.models.example.com", "a"), Site).status.is_ready)
    versions = [kube.get(kind, "a")["metadata"]["resourceVersion"] for kind in ("Service", "Job")]

    kube.patch("Deployment", "a", {"spec": {"replicas": 5}})
    eventually(lambda: kube.get("Deployment", "a")["spec"]["replicas"] == 2)
    assert [kube.get(kind, "a")["metadata"]["resourceVersion"] for kind in ("Service", "Job")] == versions

    kube.delete("Site.models.example.com", "a")
    eventually(lambda: not any(kube.list(kind) for kind in ("Deployment", "Service", "Job")))


def test_the_servers_own_objects_fit(builtin, kube):
    roles = kube.list("ClusterRole")
    assert len([from_json(role, builtin.ClusterRole) for role in roles]) > 50


def test_the_module_passes_a_strict_type_check(builtin, tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", str(tmp_path), builtin.__file__]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_a_crd_file_needs_no_cluster(crds, tmp_path):
    module = generate(tmp_path, "pool_kinds", "InClusterIPPool", "-f", crds)
    pool = next(
        d.body for d in read_manifests(["examples/quickstart"]) if d.body["kind"] == "InClusterIPPool"
    )
    assert to_json(from_json(pool, module.InClusterIPPool).spec) == pool["spec"]
    assert module.InClusterIPPool.__kind__.origin == "foreign"
    assert not hasattr(module, "GlobalInClusterIPPool")


def test_wrong_requests_name_their_cause(crds):
    assert "did you mean inclusterippool?" in tenure("models", "InClusterPool", "-f", crds).stderr
    assert "has no version v9" in tenure("models", "InClusterIPPool.v9.ipam", "-f", crds).stderr
    assert "no CustomResourceDefinition" in tenure("models", "-f", "examples/quickstart").stderr
    assert tenure("models").returncode == 2
