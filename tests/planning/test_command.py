"""`tenure plan`, with an account that can only read."""

import json

import pytest

from tenure.testing import eventually
from tests.support.clinic import invoke
from tests.support.command import tenure
from tests.support.widgets import Widget, widgets

TARGET = "tests.support.widgets"
HEADER = "apiVersion: widgets.tenure.dev/v1\nkind: Widget\nmetadata: {name: w}\n"


@pytest.fixture
def run_plan(shop, control_plane, tmp_path):
    kube = shop.kube
    kube.apply(
        tenure("manifests", TARGET, "--plan-role", "-n", kube.namespace, "--name", kube.namespace).stdout
    )
    rules = kube.get("ClusterRole", kube.namespace)["rules"]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list"}
    user = f"system:serviceaccount:{kube.namespace}:{kube.namespace}"
    review = {"spec": {"user": user, "resourceAttributes": {"verb": "list", "resource": "configmaps"}}}
    eventually(
        lambda: kube.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]
    )
    path = f"/api/v1/namespaces/{kube.namespace}/serviceaccounts/{kube.namespace}/token"
    config = control_plane.write_kubeconfig(
        tmp_path / "config", token=kube.request("POST", path, {})["status"]["token"]
    )
    return lambda *flags, **options: tenure(
        "plan", TARGET, "--kubeconfig", config, "-n", kube.namespace, *flags, **options
    )


def test_command_gates_a_pipeline_and_takes_the_flags_of_run(shop, run_controllers, run_plan):
    with run_controllers(widgets):
        id = shop.ready()
    same = run_plan("--leader-elect", "--metrics-bind-address", ":8080")
    assert (same.returncode, same.stderr) == (0, "")
    assert same.stdout.endswith("0 to retain, 0 to delete. Objects: 1 unchanged.\n")
    deleted = run_plan("--delete", "widget/w", "-o", "json")
    [change] = json.loads(deleted.stdout)["changes"]
    assert deleted.returncode == 1
    assert change == {
        "object": f"Widget {shop.kube.namespace}/w",
        "action": "delete",
        "slot": "main",
        "id": id,
        "driver": "TaggedThings",
        "warrant": "OwnerDeleted",
    }
    saved = f"\ufeff---\n{HEADER}spec: {{size: 2}}\n---\n".replace("\n", "\r\n")
    edited = run_plan("-f", "-", "-o", "markdown", input=saved)
    assert edited.returncode == 0 and "| update |" in edited.stdout
    invalid = run_plan("-f", "-", input=f"{HEADER}spec: {{size: big}}\n")
    assert invalid.returncode == 1 and "spec.size" in invalid.stderr
    assert "does not exist" in run_plan("--delete", "widget/other").stderr


def test_prune_deletes_what_matches_and_has_no_manifest(shop, run_controllers, run_plan):
    kube, ours = shop.kube, {"labels": {"app": "shop"}}
    with run_controllers(widgets):
        ids = {name: shop.ready(name, metadata=ours) for name in ("w", "removed", "child", "applied")}
        shop.ready("other")
    uid = kube.get(Widget, "w")["metadata"]["uid"]
    owner = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "name": "w", "uid": uid}
    for name, manager in (("child", "some-controller"), ("applied", "argocd-controller")):
        path = f"{Widget.__kind__.path(kube.namespace, name)}?fieldManager={manager}"
        patch = {"metadata": {"ownerReferences": [owner]}}
        kube.request("PATCH", path, patch, content_type="application/merge-patch+json")

    def deleted(*flags):
        result = run_plan("-f", "-", *flags, "-o", "json", input=HEADER)
        plan = json.loads(result.stdout)
        assert result.returncode == bool(plan["changes"]) and plan["unknown"] == []
        return {change["id"] for change in plan["changes"] if change["action"] == "delete"}

    assert deleted("--prune", "-l", "app=shop") == {ids["removed"], ids["applied"]}
    assert deleted("--prune", "-l", "app=else") == set()
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": {"app": "else"}}})
    assert deleted("--prune", "-l", "app=else") == set(shop.store.things)
    assert deleted("--delete", f"namespace/{kube.namespace}") == set(shop.store.things)


@pytest.mark.parametrize(
    "flags", ["-f x --prune", "-f x -l a=b", "--prune -l a=b", "-f x --prune -l a=(", "-f x --prune -l ,"]
)
def test_prune_needs_manifests_and_a_selector(flags):
    assert invoke("plan", TARGET, *flags.split()).exit_code == 2


def test_an_owner_that_may_not_be_read_leaves_a_deletion_in_doubt(shop, run_controllers, run_plan):
    kube = shop.kube
    with run_controllers(widgets):
        shop.ready()
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "top"}})
    uid = kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}})["metadata"][
        "uid"
    ]
    owner = {"apiVersion": "v1", "kind": "ServiceAccount", "name": "a", "uid": uid}
    kube.patch(Widget, "w", {"metadata": {"ownerReferences": [owner]}})
    result = run_plan("--delete", "configmap/top", "-o", "json")
    plan = json.loads(result.stdout)
    assert (result.returncode, plan["unchanged"], plan["in_doubt"]) == (1, 0, [f"Widget {kube.namespace}/w"])
    assert [remark["reason"] for remark in plan["unknown"]] == ["OwnerUnreadable"]
