"""Plans for protected, renamed, paused and hands-off objects."""

from tests.support.objects import annotate
from tests.support.planning import actions, reasons
from tests.support.volumes import POLICY, volumes
from tests.support.widgets import Widget


def manifest(name, annotations, **spec):
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": metadata, "spec": spec}


def test_plans_follow_what_people_have_asked_for(shop, run_controllers, plan):
    with run_controllers(volumes):
        id = shop.ready()
    renamed = plan(volumes, apply=[manifest("new", {"tenure.dev/moved-from": "w"})], delete=[(Widget, "w")])
    assert {f"adopt main {id}", f"retain main {id}"} <= set(actions(renamed))
    assert renamed.is_safe and not [
        each for each in actions(renamed) if each.startswith(("create", "delete"))
    ]
    paused = plan(volumes, apply=[manifest("w", {"tenure.dev/paused": "true"})], delete=[(Widget, "w")])
    assert (actions(paused), reasons(paused)) == ([], ["Paused"])
    annotate(shop.kube, "Namespace", shop.kube.namespace, {POLICY: "protect"})
    protected = plan(volumes, delete=[(Widget, "w")])
    assert (actions(protected), reasons(protected), protected.is_safe) == ([], ["DeletionProtected"], False)
