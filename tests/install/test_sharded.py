"""`tenure manifests --sharded`, and the flags that it gives to `tenure run`."""

import pytest

from tenure import ConfigMap, Meta, Namespace, Owned, Secret, TenureError, controller
from tenure.install.ring import ring_spec
from tenure.runtime.lease import Lease
from tests.support.command import tenure
from tests.support.gadgets import Gadget
from tests.support.installed import manifests
from tests.support.objects import wait_for_reason
from tests.support.widgets import Widget, WidgetSpec

WIDGETS = "tests.support.widgets"


async def nothing(obj, ctx):
    pass


def test_the_sharders_exclusion_of_system_namespaces_is_lifted_only_on_request():
    def ring(*flags):
        objects = manifests(WIDGETS, "--sharded", "--image=a", *flags)
        return next(obj["spec"] for obj in objects if obj["kind"] == "ControllerRing")

    assert "namespaceSelector" not in ring()
    assert ring("--shard-system-namespaces")["namespaceSelector"] == {}


def test_the_pods_command_joins_the_ring_that_is_printed(kube, tenure_run):
    objects = {
        (o["kind"], o["metadata"]["name"]): o
        for o in manifests(WIDGETS, "--sharded", "--image=a", "--name=w")
    }
    widgets, children = (
        {"group": "widgets.tenure.dev", "resource": "widgets"},
        {"group": "", "resource": "configmaps"},
    )
    assert objects["ControllerRing", "w"]["spec"]["resources"] == [
        widgets | {"controlledResources": [children]}
    ]
    assert "namespace" not in objects["ControllerRing", "w"]["metadata"]
    rules = objects["ClusterRole", "w-sharder"]["rules"]
    assert [(r["resources"], r["verbs"]) for r in rules] == [
        ([n], ["list", "patch"]) for n in ("configmaps", "widgets")
    ]
    [sharder] = objects["ClusterRoleBinding", "w-sharder"]["subjects"]
    assert (sharder["namespace"], sharder["name"]) == ("sharding-system", "sharder")

    [container] = objects["Deployment", "w"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}} in container["env"]
    arguments = [arg.replace("$(POD_NAME)", "w-1") for arg in container["args"][1:] if "webhook" not in arg]
    kube.install_crds(Widget)
    tenure_run(*arguments, "--leader-election-namespace", kube.namespace)
    labels = {"shard.alpha.sharding.timebertt.dev/w": "w-1"}
    kube.create(Widget(metadata=Meta(name="w", labels=labels), spec=WidgetSpec(steps=("child:c",))))
    wait_for_reason(kube, Widget, "w", "Ready")
    assert kube.get(Lease, "w-1")["spec"]["holderIdentity"] == "w-1"


def test_a_child_that_has_a_controller_or_no_namespace_is_not_placed_with_its_owner():
    owns = [Widget, Namespace, ConfigMap, Owned(Secret, adopt=lambda secret: None)]
    spec = ring_spec([controller(Gadget, owns=owns)(nothing), controller(Widget)(nothing)])
    children = [[child["resource"] for child in r.get("controlledResources", ())] for r in spec["resources"]]
    assert children == [["configmaps", "secrets"], []]
    with pytest.raises(TenureError, match="Namespace is cluster-scoped"):
        ring_spec([controller(Namespace)(nothing)])


def test_the_chart_has_the_sharders_role_beside_the_pods(tmp_path):
    tenure("manifests", WIDGETS, "--sharded", "--image=a", "--format=helm", "--output-dir", str(tmp_path))
    assert len(list(tmp_path.glob("templates/clusterrole*.yaml"))) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["manifests", "metal3", "--sharded", "--image=a"], "allocates from an in-cluster pool"),
        (["manifests", WIDGETS, "--sharded", "--namespaced", "--image=a"], "cluster-scoped"),
        (["run", "ipam", "--controller-ring=r", "--shard=a"], "allocates from an in-cluster pool"),
        (["run", WIDGETS, "--shard=a"], "both or neither"),
        (["run", WIDGETS, "--controller-ring=r", "--shard=a", "--leader-elect"], "elect no leader"),
        (["run", WIDGETS, "--controller-ring=r", "--shard=a,b=c"], "lower-case"),
    ],
)
def test_what_cannot_be_sharded_is_refused(arguments, cause):
    done = tenure(*arguments)
    assert done.returncode and cause in done.stderr and not done.stdout
