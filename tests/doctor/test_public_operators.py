"""More stuck deletions that people have reported, each with its operator's workload, rights and log.

A docstring names the report and the true cause. Log lines follow the report's format and facts.
"""

import json

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.support import staging
from tests.support.clinic import manifest, owned_by
from tests.support.staging import conditions, custom

CONFIG, RESOURCE = "NamespaceConfig.redhatcop.redhat.io", "NBResource.netbird.io"
KYMA, ENTRY = "Kyma.operator.kyma-project.io", "BackupEntry.extensions.gardener.cloud"
KAFKA, TOPIC = "KafkaCluster.kafka.banzaicloud.io", "KafkaTopic.kafka.banzaicloud.io"
STRIMZI, STORE = "KafkaTopic.kafka.strimzi.io", "BackingStore.noobaa.io"
RAY, SOURCE, CLAIM = "RayCluster.ray.io", "GitRepository.source.toolkit.fluxcd.io", "Database.example.org"


@pytest.fixture(scope="module")
def control_plane():
    kinds = f"/{CONFIG}", RESOURCE, KYMA, f"/{ENTRY}", KAFKA, TOPIC, STRIMZI, STORE, RAY, SOURCE, CLAIM
    with ControlPlane() as plane:
        Kube(plane).install_crds(*staging.crds(*kinds))
        yield plane


def delete_namespace(kube):
    kube.delete("Namespace", kube.namespace)
    eventually(lambda: "finalizers remaining" in str(kube.get("Namespace", kube.namespace)))


def test_an_operator_adds_its_new_finalizer_to_a_terminating_object(clinic, operator):
    """redhat-cop/namespace-configuration-operator issue 119: the API server refuses the new finalizer."""
    error = (
        'NamespaceConfig "apps" is invalid: metadata.finalizers: Forbidden: no new finalizers can be added'
    )
    fields = json.dumps({"namespaceconfig": "/apps", "instance": {"name": "apps"}, "error": error})
    operator("namespace-configuration-operator", "redhatcop.redhat.io", "namespaceconfigs").logs(
        f"2021-09-09T14:53:26.583Z\tERROR\tcontrollers.NamespaceConfig\tunable to update instance\t{fields}",
        "github.com/go-logr/zapr.(*zapLogger).Error",
        "\t/go/pkg/mod/github.com/go-logr/zapr@v0.2.0/zapr.go:132",
    )
    clinic.terminating(custom(CONFIG, "apps", ["namespace-config-operator"]))
    assert "no new finalizers can be added" in clinic.text("namespaceconfig/apps", "--logs")


def test_an_operator_takes_a_living_service_for_an_error(clinic, kube, namespace, operator):
    """netbirdio/kubernetes-operator issue 191: deleting fails while the Service of that name exists."""
    fields = json.dumps({"namespace": namespace, "name": "web", "err": None, "svc": f"{namespace}/web"})
    fields = fields[:-1] + ', "error": "kubernetes API error"}'
    operator("netbird-operator", "netbird.io", "nbresources").logs(
        f"2026-04-22T10:00:00Z\tERROR\tNBResource\terror getting Service\t{fields}"
    )
    kube.create(manifest("Service", "web", spec={"ports": [{"port": 80}]}))
    spec = {"name": f"{namespace}-web", "address": f"web.{namespace}.svc.cluster.local"}
    clinic.terminating(custom(RESOURCE, "web", ["netbird.io/cleanup"], spec=spec))
    assert "error getting Service" in clinic.text("nbresource/web", "--logs")


def test_a_secret_that_is_found_by_label_has_gone(clinic, namespace, operator):
    """kyma-project/lifecycle-manager issue 1400: the access Secret has gone, and no field names it."""
    where = {"name": "k1", "namespace": namespace}
    error = "secret with label operator.kyma-project.io/kyma-name=k1 access secret not found"
    context = {"controller": "purge", "controllerKind": "Kyma", "Kyma": where, **where, "error": error}
    line = {"level": "ERROR", "msg": "Reconciler error", "context": context, "stacktrace": "a\n\tb.go:329"}
    operator("klm-controller-manager", "operator.kyma-project.io", "kymas").logs(json.dumps(line))
    finalizers = ["operator.kyma-project.io/Kyma", "operator.kyma-project.io/purge-finalizer"]
    clinic.terminating(custom(KYMA, "k1", finalizers, status={"state": "Deleting"}))
    assert "access secret not found" in clinic.text("kyma/k1", "--logs")


def test_a_backup_entry_has_lost_its_secret(clinic, namespace, operator):
    """gardener/gardener issue 2557: the Secret in spec.secretRef was deleted first."""
    line = {
        "level": "error",
        "msg": "Reconciler error",
        "request": "/e1",
        "error": 'Secret "entry" not found',
    }
    operator("provider-azure", "extensions.gardener.cloud", "backupentrys").logs(json.dumps(line))
    spec = {"type": "azure", "secretRef": {"name": "entry", "namespace": namespace}}
    clinic.terminating(custom(ENTRY, "e1", ["extensions.gardener.cloud/backupentry"], spec=spec))
    assert f"Secret {namespace}/entry, which does not exist" in clinic.text("backupentry/e1")


def test_a_kafka_cluster_waits_for_a_topic_that_its_broken_broker_cannot_delete(
    clinic, kube, namespace, operator
):
    """banzaicloud/koperator issues 262 and 653: ZooKeeper went first, so the topic cannot be deleted."""
    message = f"Still waiting for the following topics to be deleted: [{namespace}/cruise-control]"
    line = {"level": "info", "msg": message, "kafkacluster": f"{namespace}/kafka", "Request.Name": "kafka"}
    operator("kafka-operator", "kafka.banzaicloud.io", "kafkaclusters", "kafkatopics").logs(json.dumps(line))
    spec = {"zkAddresses": [f"zookeeper-client.{namespace}:2181"]}
    finalizer = "topics.kafkaclusters.kafka.banzaicloud.io"
    cluster = clinic.terminating(custom(KAFKA, "kafka", [finalizer], spec=spec))
    spec = {"clusterRef": {"name": "kafka", "namespace": namespace}}
    finalizer = "finalizer.kafkatopics.kafka.banzaicloud.io"
    clinic.terminating(custom(TOPIC, "cruise-control", [finalizer], owned_by(cluster), spec=spec))
    text = clinic.text("kafkacluster/kafka")
    assert f"whose spec.zkAddresses names Service {namespace}/zookeeper-client, which does not exist" in text
    assert "put the Service back" in text


def test_a_topic_operator_went_with_the_namespace(clinic, kube, namespace, operator):
    """cozystack/cozystack issue 3793: the operator ran in the namespace, with a Role, and went first."""
    operator("entity-operator", "kafka.strimzi.io", "kafkatopics", home=namespace, only_in=namespace)
    meta = {"labels": {"strimzi.io/cluster": "kafka"}}
    kube.create(custom(STRIMZI, "orders", ["strimzi.io/topic-operator"], meta))
    delete_namespace(kube)
    assert "deleted with this namespace" in clinic.text(f"ns/{namespace}")


def test_an_operator_panics_on_the_object_that_it_should_delete(clinic, namespace, operator):
    """noobaa/noobaa-operator issue 38: a missing field makes the operator panic at each start."""
    noobaa = operator("noobaa-operator", "noobaa.io", "backingstores", state="CrashLoopBackOff")
    noobaa.logs(
        f'time="2019-08-27T10:00:00Z" level=info msg="Start ..." backingstore={namespace}/s3',
        "panic: runtime error: invalid memory address or nil pointer dereference",
        "goroutine 1 [running]:",
        previous=True,
    )
    clinic.terminating(custom(STORE, "s3", ["noobaa.io/finalizer"], spec={"type": "s3-compatible"}))
    text = clinic.text("backingstore/s3", "--logs")
    assert noobaa.deployment in text and "CrashLoopBackOff" in text and "nil pointer dereference" in text


def test_a_cleanup_job_cannot_be_made_in_a_terminating_namespace(clinic, kube, namespace, operator):
    """ray-project/kuberay issue 3388: the finalizer needs a new Job, which the namespace refuses."""
    about = {"RayCluster": {"name": "ray", "namespace": namespace}}
    error = (
        f'jobs.batch "ray-redis-cleanup" is forbidden: unable to create new content in namespace {namespace}'
    )
    operator("kuberay-operator", "ray.io", "rayclusters").logs(
        json.dumps({"level": "error", "msg": "Reconciler error", **about, "error": error}),
        json.dumps({"level": "info", "msg": "generateRayStartCommand", **about, "redis-password": "hunter2"}),
    )
    kube.create(custom(RAY, "ray", ["ray.io/gcs-ft-redis-cleanup-finalizer"]))
    delete_namespace(kube)
    text = clinic.text(f"ns/{namespace}", "--logs")
    assert "unable to create new content" in text and "hunter2" not in text


def test_a_suspended_source_is_not_finalized(clinic, operator):
    """fluxcd/source-controller issue 934: the controller returns early while spec.suspend is true."""
    operator("source-controller", "source.toolkit.fluxcd.io", "gitrepositorys")
    clinic.terminating(custom(SOURCE, "apps", ["finalizers.fluxcd.io"], spec={"suspend": True}))
    assert "spec.suspend is true" in clinic.text("gitrepository/apps")


def test_a_paused_claim_holds_its_namespace(clinic, kube, namespace, operator):
    """crossplane/crossplane issue 4839: the pause annotation stops the deletion too."""
    operator("crossplane", "example.org", "databases")
    meta = {"annotations": {"crossplane.io/paused": "true"}}
    status = conditions(("Synced", "False", "ReconcilePaused", ""))
    kube.create(custom(CLAIM, "db", ["finalizer.apiextensions.crossplane.io"], meta, status=status))
    delete_namespace(kube)
    text = clinic.text(f"ns/{namespace}")
    assert "appears to be running; the object is paused" in text and "crossplane.io/paused-" in text
