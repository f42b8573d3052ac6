"""Other parties' ConfigMaps and Secrets are not kept, and are still seen by whoever asks for them."""

import pytest

from tenure import ConfigMap, Meta, Owned, Secret, controller
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.gadgets import Gadget, GadgetStatus, gadget
from tests.support.objects import finalizers, wait_for_reason, wait_until_gone

pytestmark = pytest.mark.usefixtures("gadgets")


def config(name, text="", **metadata):
    return ConfigMap(metadata=Meta(name=name, **metadata), data={"text": text})


def cached(running, model):
    cache = running.manager._runners[0].services.cache
    return {name for _, name in cache.informer(model.__kind__).store.objects}


def shows(kube, address):
    eventually(lambda: kube.get(Gadget, "a").get("status", {}).get("address") == address)


def test_only_children_are_kept_however_they_came_to_be_children(kube, proxy):
    adopt = Owned(ConfigMap, adopt=lambda child: (child.data or {}).get("text", "").partition("of-")[2])

    @controller(Gadget, owns=[adopt])
    async def gadgets(gadget, ctx):
        await ctx.owns(config("new"))
        await ctx.owns(config("adopted", "of-a"))

    # As release 6dbaed3 made them: an owner reference and an annotation, and no label.
    owner = kube.create(gadget())["metadata"]
    reference = {"apiVersion": "test.tenure.dev/v1", "kind": "Gadget", "name": "a", "controller": True}
    old = {"name": "old", "ownerReferences": [reference | {"uid": owner["uid"]}]}
    old["annotations"] = {"tenure.dev/owner": "test.tenure.dev/Gadget/a"}
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": old}, config("adopted", "of-a"))
    kube.create(*(config(f"large-{n}", "x" * 900_000) for n in range(3)), config("theirs"))
    with Running([gadgets], proxy.kubeconfig, Settings(namespace=kube.namespace)) as running:
        wait_for_reason(kube, Gadget, "a", "Ready")
        assert kube.get(ConfigMap, "old") is None
        assert kube.get(ConfigMap, "adopted")["metadata"]["ownerReferences"][0]["uid"] == owner["uid"]
        kube.create(config("theirs-later"), config("handed-over"))
        kube.patch(ConfigMap, "handed-over", {"data": {"text": "of-a"}})
        wait_until_gone(kube, ConfigMap, "handed-over")
        eventually(lambda: cached(running, ConfigMap) == {"new", "adopted"})
    assert proxy.seen("GET", r"/configmaps\?limit=1&continue")
    assert not proxy.seen("GET", "/configmaps/(new|theirs)")


def test_a_name_that_another_party_has_is_reported_and_watched(kube, run_controllers):
    @controller(Gadget, owns=[ConfigMap])
    async def gadgets(gadget, ctx):
        await ctx.owns(config("taken", "ours"))

    kube.create(config("taken", "theirs"), gadget())
    run_controllers(gadgets)
    assert not finalizers(wait_for_reason(kube, Gadget, "a", "NotOurs"))
    kube.delete(ConfigMap, "taken")
    wait_for_reason(kube, Gadget, "a", "Ready")


@pytest.mark.parametrize("model", [ConfigMap, Secret])
def test_a_read_by_name_or_by_label_sees_what_was_dropped_and_keeps_only_that(kube, run_controllers, model):
    def make(name, **labels):
        return model(metadata=Meta(name=name, labels=labels))

    @controller(Gadget, uses=[model])
    async def gadgets(gadget, ctx):
        if not gadget.spec.serial:
            return GadgetStatus(address="nothing")
        await ctx.uses(model, "used")
        named = [await ctx.get(model, name) for name in ("early", "late")]
        found = [*filter(None, named), *await ctx.list(model, labels={"colour": "red"})]
        return GadgetStatus(address=" ".join(each.name + each.metadata.labels.get("n", "") for each in found))

    kube.create(make("used"), make("early"), make("red", colour="red"), make("theirs"), gadget())
    running = run_controllers(gadgets, time_scale=0.1)
    shows(kube, "nothing")
    assert cached(running, model) == set()
    kube.patch(Gadget, "a", {"spec": {"serial": "read"}})
    shows(kube, "early red")
    kube.create(make("theirs-too"), make("late"), make("scarlet", colour="red"))
    shows(kube, "early late red scarlet")
    kube.patch(model, "early", {"metadata": {"labels": {"n": "2"}}})
    kube.delete(model, "late")
    shows(kube, "early2 red scarlet")
    assert cached(running, model) == {"used", "early", "red", "scarlet"}

    # A guard whose user goes while no process runs is found without anyone asking for its name.
    running.stop()
    assert finalizers(kube.get(model, "used"))
    kube.patch(Gadget, "a", {"metadata": {"finalizers": None}})
    kube.delete(Gadget, "a")
    run_controllers(gadgets, time_scale=0.1)
    eventually(lambda: not finalizers(kube.get(model, "used")))


def test_an_object_that_is_deleted_while_it_is_being_loaded_does_not_stay_in_the_cache(kube, proxy):
    @controller(Gadget, reads=[ConfigMap])
    async def gadgets(gadget, ctx):
        return GadgetStatus(address="found" if await ctx.get(ConfigMap, "brief") else "missing")

    kube.create(config("brief"))
    with Running([gadgets], proxy.kubeconfig, Settings(namespace=kube.namespace)) as running:
        read = proxy.hold_reply("GET", "/configmaps/brief$")
        kube.create(gadget())
        eventually(lambda: read.hits and read.hits[0].status == 200)
        kube.delete(ConfigMap, "brief")
        after = kube.create(config("after"))["metadata"]["resourceVersion"]
        store = running.manager._runners[0].services.cache.informer(ConfigMap.__kind__).store
        eventually(lambda: store.has(("", ""), after))
        read.release()
        shows(kube, "missing")
