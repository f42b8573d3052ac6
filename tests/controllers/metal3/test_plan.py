"""A plan says what the Metal3 controllers then do."""

from tenure import Namespace
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.testing import eventually
from tests.support import metal3
from tests.support.metal3 import is_ready
from tests.support.objects import wait_until_gone
from tests.support.planning import fields, plan_for
from tests.support.proxy import ApiProxy

TARGETS = metal3.DATA_ONLY, "tenure.controllers.ipam.incluster.controllers"
KINDS = "Metal3Data", "IPAddressClaim", "IPAddress.ipam.cluster.x-k8s.io", "Secret"


def children(kube):
    found = ((kind.partition(".")[0], each) for kind in KINDS for each in kube.list(kind))
    return {f"{kind} {kube.namespace}/{each['metadata']['name']}" for kind, each in found}


def named(plan, action):
    return {change.child for change in plan.changes if change.action == action}


def test_a_new_claim_and_its_deletion_go_as_planned(kube, control_plane, run_controllers):
    kube.install_crds(*TARGETS)
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.pool(), metal3.template())
    with ApiProxy(control_plane, namespace=kube.namespace) as proxy:

        def plan(**question):
            made = plan_for(proxy, kube.namespace, *TARGETS, **question)
            assert made.unknown == []
            return made

        new = plan(apply=[metal3.claim("a")])
        kube.create(metal3.claim("a"))
        with run_controllers(*TARGETS):
            is_ready(kube)
            eventually(lambda: metal3.status(kube, Claim, "a").get("renderedData"))
        made = children(kube)
        assert (named(new, "create"), len(made), new.is_safe) == (made, 4, True)
        written = kube.get("Metal3Data", "t-0")["spec"]["metaData"]
        assert fields(new)["the object itself"] == [
            (f"spec.metaData.{k}", None, v) for k, v in written.items()
        ]
        assert plan().changes == []

        deletion = plan(delete=[(Claim, "a")])
        assert (named(deletion, "delete"), len(deletion.changes), deletion.is_safe) == (made, 4, False)
        assert named(plan(delete=[(Namespace, kube.namespace)]), "delete") == made
    with run_controllers(*TARGETS):
        kube.delete(Claim, "a")
        wait_until_gone(kube, Claim, "a")
        eventually(lambda: not children(kube))


def test_a_switch_from_upstream_is_planned_to_render_nothing_again(kube, proxy, run_controllers):
    kube.create(metal3.cluster(), *metal3.machine("a"))
    template = kube.create(metal3.template(metal3.PLAIN, finalizers=[metal3.TEMPLATE_FINALIZER]))
    claim = kube.create(metal3.claim("a", finalizers=[metal3.CLAIM_FINALIZER]))
    owners = [
        metal3.owner(template, controller=True),
        metal3.owner(claim),
        *claim["metadata"]["ownerReferences"],
    ]
    metadata = {"labels": metal3.LABELS, "ownerReferences": owners, "finalizers": [metal3.DATA_FINALIZER]}
    data = kube.create(metal3.data(0, "a", {"metaData": {"name": "a-metadata"}}, **metadata))
    kube.patch("Metal3Data", "t-0", {"status": {"ready": True}}, status=True)
    metadata = {
        "name": "a-metadata",
        "labels": metal3.LABELS,
        "ownerReferences": [metal3.owner(data, controller=True)],
    }
    secret = kube.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"metaData": "theirs"}}
    )
    plan = plan_for(proxy, kube.namespace, metal3.DATA_ONLY)
    assert (plan.changes, plan.unknown, plan.unchanged) == ([], [], 3)
    with run_controllers(metal3.DATA_ONLY) as running:
        eventually(lambda: metal3.status(kube, Claim, "a").get("renderedData") and running.manager.idle)
    assert kube.get("Secret", "a-metadata")["data"] == secret["data"]
    assert [each["metadata"]["uid"] for each in kube.list("Metal3Data")] == [data["metadata"]["uid"]]
