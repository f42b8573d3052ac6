"""Other clusters, drivers whose resources are objects, and work during a pause."""

import json

import pytest

from tenure import (
    Absent,
    ConfigMap,
    Driver,
    Meta,
    Model,
    Paused,
    Present,
    Secret,
    TenureError,
    Unmarked,
    Wait,
    controller,
)
from tenure.kube.auth.kubeconfig import parse_kubeconfig
from tenure.testing import eventually
from tests.support.gadgets import Gadget, GadgetStatus, gadget
from tests.support.objects import annotate, wait_for_reason, wait_until_gone
from tests.support.planning import plan_for

pytestmark = pytest.mark.usefixtures("gadgets")


def kubeconfig(cluster=None, user=None):
    return json.dumps(
        {
            "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1", **(cluster or {})}}],
            "users": [{"name": "u", "user": user or {}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        }
    )


@pytest.mark.parametrize(
    ("section", "field", "value"),
    [
        ("cluster", "certificate-authority", "ca.crt"),
        ("user", "client-certificate", "tls.crt"),
        ("user", "client-key", "tls.key"),
        ("user", "tokenFile", "token"),
        ("user", "exec", {"command": "true", "apiVersion": "client.authentication.k8s.io/v1"}),
        ("user", "auth-provider", {"name": "oidc"}),
    ],
)
def test_a_kubeconfig_from_a_secret_may_name_no_program_and_no_file(section, field, value):
    assert parse_kubeconfig("\ufeff" + kubeconfig(user={"token": "t"})).token == "t"
    with pytest.raises(TenureError, match=f"{field} is refused"):
        parse_kubeconfig(kubeconfig(**{section: {field: value}}))


def test_a_request_uses_the_kubeconfig_and_a_plan_only_lists_its_writes(
    kube, control_plane, proxy, run_controllers
):
    path = f"/api/v1/namespaces/{kube.namespace}/configmaps/far"

    # It has no right of its own to ConfigMaps.
    @controller(Gadget, reads=[Secret])
    async def visitor(gadget, ctx):
        text = (await ctx.need(Secret, "access")).text("value")
        if "data" not in await ctx.request("GET", path, kubeconfig=text):
            await ctx.request("PATCH", path, {"data": {"seen": "yes"}}, kubeconfig=text)

    secret = Secret(metadata=Meta(name="access"), data={"value": control_plane.kubeconfig.read_bytes()})
    kube.create(secret, ConfigMap(metadata=Meta(name="far")), gadget())
    [change] = plan_for(proxy, kube.namespace, visitor).changes
    assert (change.detail, kube.get(ConfigMap, "far").get("data")) == (
        f"PATCH {path} in another cluster",
        None,
    )
    run_controllers(visitor)
    wait_for_reason(kube, Gadget, "a", "Ready")
    assert kube.get(ConfigMap, "far")["data"] == {"seen": "yes"}
    kube.patch(Secret, "access", {"stringData": {"value": kubeconfig(user={"tokenFile": "token"})}})
    wait_for_reason(kube, Gadget, "a", "Failed", "tokenFile is refused")


class Seat(Model):
    name: str


class Seats(Driver[Seat, None, ConfigMap]):
    identity = Unmarked(settles_within=600)

    def __init__(self, before_create=lambda: None):
        self.before_create = before_create

    async def find(self, at):
        seat = await at.get(ConfigMap, at.site.name, live=True)
        return Present(seat.name, seat, marker=None) if (seat.data or {}).get("by") else Absent()

    async def create(self, at, want):
        seat = await at.need(ConfigMap, at.site.name)
        self.before_create()
        return (await at.patch(seat, {"data": {"by": at.owner.name}})).name

    async def delete(self, at, found):
        await at.patch(found, {"data": None})


def test_a_driver_patches_the_version_that_it_read_and_a_lost_race_leaves_no_doubt(kube, run_controllers):
    races = [1]

    def race():
        if races:
            annotate(kube, ConfigMap, "seat", {"race": str(races.pop())})

    @controller(Gadget, patches=[ConfigMap], drivers=[Seats(race)])
    async def sitter(gadget, ctx):
        await ctx.external("seat", Seats, Seat(name="seat"), None)

    kube.create(ConfigMap(metadata=Meta(name="seat")), gadget())
    run_controllers(sitter)
    wait_for_reason(kube, Gadget, "a", "Ready")
    assert (races, kube.get(ConfigMap, "seat")["data"]) == ([], {"by": "a"})
    kube.delete(Gadget, "a")
    wait_until_gone(kube, Gadget)  # A create of unknown outcome would hold it for ten minutes.
    assert "data" not in kube.get(ConfigMap, "seat")


def test_a_paused_object_does_its_meanwhile_keeps_its_ledger_and_may_do_nothing_else(kube, run_controllers):
    async def pause(gadget, ctx):
        async def meanwhile():
            sign = await ctx.get(ConfigMap, "sign")
            if sign is None:
                raise Wait("NoSign", "there is no sign")
            if not sign.data:
                await ctx.patch(sign, {"data": {"says": "closed"}})
            if gadget.metadata.annotations["paused"] == "greedy":
                await ctx.owns(ConfigMap(metadata=Meta(name="more")))

        if "paused" in gadget.metadata.annotations:
            raise Paused("as asked", meanwhile=meanwhile)

    @controller(Gadget, patches=[ConfigMap], owns=[ConfigMap], drivers=[Seats], pause=pause)
    async def shop(gadget, ctx):
        await ctx.external("seat", Seats, Seat(name="seat"), None)
        return GadgetStatus()

    kube.create(ConfigMap(metadata=Meta(name="seat")), gadget())
    run_controllers(shop)
    ledger = wait_for_reason(kube, Gadget, "a", "Ready")["metadata"]["annotations"]["tenure.dev/ledger"]
    annotate(kube, Gadget, "a", {"paused": ""})
    wait_for_reason(kube, Gadget, "a", "NoSign")
    kube.create(ConfigMap(metadata=Meta(name="sign")))
    paused = wait_for_reason(kube, Gadget, "a", "Paused", "as asked")
    assert paused["metadata"]["annotations"]["tenure.dev/ledger"] == ledger
    eventually(lambda: kube.get(ConfigMap, "sign").get("data") == {"says": "closed"})
    annotate(kube, Gadget, "a", {"paused": "greedy"})
    wait_for_reason(kube, Gadget, "a", "Failed", "not ctx.owns")
    assert kube.get(ConfigMap, "more") is None
