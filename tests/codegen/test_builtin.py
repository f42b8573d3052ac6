import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tenure.kinds
from tenure import Meta, from_json, to_json
from tenure.codegen.builtin import write_package
from tenure.kinds import apps, autoscaling, batch, core, discovery, meta, networking, policy, rbac, storage
from tenure.kube.model.base import unknown_fields

NAMED = Meta(name="a")
LABELS = {"app": "a"}
SELECTOR = meta.LabelSelector(match_labels=LABELS)
CLAIM = core.PersistentVolumeClaim(
    metadata=NAMED,
    spec=core.PersistentVolumeClaimSpec(
        access_modes=("ReadWriteOnce",),
        resources=core.VolumeResourceRequirements(requests={"storage": "1Gi"}),
    ),
)


def pods(**spec):
    containers = (core.Container(name="web", image="web:1"),)
    return core.PodTemplateSpec(
        metadata=Meta(labels=LABELS), spec=core.PodSpec(containers=containers, **spec)
    )


JOB = batch.JobSpec(template=pods(restart_policy="Never"))
WORKLOAD = {"selector": SELECTOR, "template": pods()}
TARGET = autoscaling.CrossVersionObjectReference(api_version="apps/v1", kind="Deployment", name="a")
BACKEND = networking.IngressServiceBackend(name="a", port=networking.ServiceBackendPort(number=80))
SPECS = {
    core.Pod: pods().spec,
    core.Service: core.ServiceSpec(ports=(core.ServicePort(port=80, target_port="web"),)),
    core.PersistentVolumeClaim: CLAIM.spec,
    core.Node: core.NodeSpec(unschedulable=True),
    apps.Deployment: apps.DeploymentSpec(**WORKLOAD),
    apps.DaemonSet: apps.DaemonSetSpec(**WORKLOAD),
    apps.StatefulSet: apps.StatefulSetSpec(**WORKLOAD, volume_claim_templates=(CLAIM,)),
    batch.Job: JOB,
    batch.CronJob: batch.CronJobSpec(schedule="@daily", job_template=batch.JobTemplateSpec(spec=JOB)),
    autoscaling.HorizontalPodAutoscaler: autoscaling.HorizontalPodAutoscalerSpec(
        scale_target_ref=TARGET, max_replicas=2
    ),
    networking.Ingress: networking.IngressSpec(default_backend=networking.IngressBackend(service=BACKEND)),
    networking.NetworkPolicy: networking.NetworkPolicySpec(pod_selector=SELECTOR),
    policy.PodDisruptionBudget: policy.PodDisruptionBudgetSpec(selector=SELECTOR, max_unavailable="10%"),
}
OBJECTS = [
    *(model(metadata=NAMED, spec=spec) for model, spec in SPECS.items()),
    core.ConfigMap(metadata=NAMED, binary_data={"a": b"\xff"}, immutable=True),
    discovery.EndpointSlice(metadata=NAMED, address_type="IPv4"),
    rbac.RoleBinding(metadata=NAMED, role_ref=rbac.RoleRef(api_group="", kind="Role", name="a")),
    storage.StorageClass(metadata=NAMED, provisioner="example.com/disk"),
]


async def test_the_modules_are_what_the_servers_schemas_give(control_plane):
    written = {
        name: ast.dump(ast.parse(text))
        for name, text in (await write_package(control_plane.kubeconfig)).items()
    }
    files = Path(tenure.kinds.__file__).parent.glob("[a-z]*.py")
    assert written == {path.stem: ast.dump(ast.parse(path.read_text())) for path in files}, "run `make kinds`"


@pytest.mark.parametrize("obj", OBJECTS, ids=lambda obj: type(obj).__name__)
def test_the_server_accepts_the_model_and_the_model_reads_the_reply(kube, obj):
    kind = obj.__kind__
    path = f"{kind.path(kube.namespace)}?dryRun=All&fieldValidation=Strict"
    stored = kube.request("POST", path, to_json(obj))
    assert from_json(stored, type(obj)).name == "a"
    unread = {path.rpartition(".")[2] for path in unknown_fields(type(obj), stored, "")}
    assert unread <= {"apiVersion", "kind", "managedFields"}


def test_only_the_fields_that_were_set_are_sent():
    variable = core.EnvVar(name="EMPTY", value="")
    assert to_json(core.Container(name="web", env=(variable,), tty=False)) == {
        "name": "web",
        "env": [{"name": "EMPTY", "value": ""}],
        "tty": False,
    }
    with pytest.raises(TypeError, match="name"):
        core.Container(image="web:1")


def test_they_are_loaded_only_when_imported():
    code = "import sys, tenure.api, tenure.cli.app; sys.exit('tenure.kinds' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
