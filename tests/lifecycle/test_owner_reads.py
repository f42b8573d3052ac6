from tenure import OwnerReference, controller
from tenure.testing import eventually
from tests.support.gadgets import Gadget, GadgetStatus, gadget


@controller(Gadget, looks_up=["configmaps"])
async def shows_owner(obj, ctx):
    owner = await ctx.owner(OwnerReference(api_version="v1", kind="ConfigMap", name=obj.name, uid=""))
    return GadgetStatus(address=owner.labels["rack"] if owner else "gone")


def test_owner_of_an_undeclared_kind_is_read_or_known_to_be_gone(kube, run_controllers):
    run_controllers(shows_owner)
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"rack": "4"}}})
    kube.create(gadget("a"), gadget("b"))
    eventually(lambda: [g.get("status", {}).get("address") for g in kube.list(Gadget)] == ["4", "gone"])
