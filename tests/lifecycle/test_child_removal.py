"""Children that are replaced on request, and children that outlive their owner."""

import pytest

from tenure import ConfigMap, Meta, Model, Owned, Resource, controller, resource
from tenure.testing import eventually
from tests.support.objects import annotate, finalizers, set_finalizers, wait_until_gone

PROTECT, OTHER = "example.com/protect", "example.com/hold"


class TrayStatus(Model):
    children: tuple[str, ...] = ()


@resource("trays.tenure.dev/v1")
class Tray(Resource):
    status: TrayStatus = TrayStatus()


@controller(Tray, owns=[Owned(ConfigMap, finalizer=PROTECT, outlives=True)])
async def trays(tray, ctx):
    for child in await ctx.children(ConfigMap):
        if "spoilt" in child.metadata.annotations:
            await ctx.discard(child)
    for suffix in "ba":
        await ctx.owns(ConfigMap(metadata=Meta(name=f"{tray.name}-{suffix}")))
    return TrayStatus(children=tuple(child.name for child in await ctx.children(ConfigMap)))


@pytest.fixture(autouse=True)
def tray(kube, run_controllers):
    run_controllers(trays)
    kube.create(ConfigMap(metadata=Meta(name="stranger")), Tray(metadata=Meta(name="t")))
    eventually(lambda: kube.get(Tray, "t").get("status") == {"children": ["t-a", "t-b"]})


def test_a_discarded_child_is_made_anew_and_its_sibling_stays(kube):
    def uid(name):
        return (kube.get(ConfigMap, name) or {"metadata": {}})["metadata"].get("uid")

    spoilt, sibling = uid("t-a"), uid("t-b")
    annotate(kube, ConfigMap, "t-a", {"spoilt": "yes"})
    eventually(lambda: uid("t-a") not in (None, spoilt))
    assert uid("t-b") == sibling


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
def test_an_owner_does_not_wait_for_a_child_that_outlives_it(kube, propagation):
    set_finalizers(kube, ConfigMap, "t-a", [PROTECT, OTHER])
    kube.delete(Tray, "t", propagation=propagation)
    wait_until_gone(kube, Tray)
    child = kube.get(ConfigMap, "t-a")
    assert child["metadata"]["deletionTimestamp"] and PROTECT not in finalizers(child)
