"""A controller for things in `store.Store`, with a driver for each identity."""

from datetime import datetime
from typing import Literal

import aiohttp

from tenure import (
    Absent,
    Adopt,
    Busy,
    ConfigMap,
    Difference,
    Driver,
    Idempotent,
    Inherited,
    Meta,
    Model,
    Named,
    Policy,
    Present,
    Refused,
    Resource,
    SecretRef,
    Status,
    Tagged,
    Unfindable,
    controller,
    replace,
    resource,
)

WINDOW = 150


class WidgetSpec(Model):
    login: str = "login"
    region: str = "north"
    size: int = 1
    identity: Literal["tagged", "named", "idempotent", "unfindable"] = "tagged"
    policy: Policy = "delete"
    adopt: str | None = None
    steps: tuple[str, ...] = ("main",)
    """Slots, and for `child:NAME` ConfigMaps, in the order in which they are made."""


class WidgetStatus(Status):
    id: str | None = None


@resource("widgets.tenure.dev/v1")
class Widget(Resource):
    spec: WidgetSpec = WidgetSpec()
    status: WidgetStatus = WidgetStatus()


class Site(Model):
    region: str
    login: SecretRef


class StoreError(Exception):
    pass


class TaggedThings(Driver[Site, int, dict]):
    identity = Tagged(settles_within=WINDOW)
    stateful = False

    def keys(self, at):
        """What a create sets, and a search goes by."""
        return {"marker": at.marker}

    async def call(self, at, method, path, **options):
        login = {key: value.decode() for key, value in (await at.secret(at.site.login)).data.items()}
        headers = {"Authorization": login["token"]}
        async with aiohttp.request(method, login["url"] + path, headers=headers, **options) as reply:
            if reply.status != 200:
                error = Refused if method == "POST" and reply.status < 500 else StoreError
                raise error(f"the store answered {reply.status}: {await reply.text()}")
            return await reply.json()

    async def account(self, at):
        return await self.call(at, "GET", "/account")

    async def find(self, at):
        things = await self.call(at, "GET", "/things", params={**self.keys(at), "id": at.id or ""})
        found = [Present(thing["id"], thing, marker=thing["marker"]) for thing in things]
        for one in found:
            if one.resource["state"] != "ready":
                return Busy(f"{one.id} is {one.resource['state']}", one)
        return found or Absent()

    async def create(self, at, want):
        return await self.call(at, "POST", "/things", json={**self.keys(at), "size": want})

    def differences(self, at, want, found):
        return [Difference("size", found["size"], want)] if found["size"] != want else []

    async def update(self, at, want, found):
        if found["size"] != want:
            await self.call(at, "PATCH", f"/things/{found['id']}", json={"size": want})
        return found["size"] != want

    async def mark(self, at, found):
        await self.call(at, "PATCH", f"/things/{found['id']}", json={"marker": at.marker})

    async def delete(self, at, found):
        await self.call(at, "DELETE", f"/things/{found['id']}")

    async def marked(self, at):
        things = await self.call(at, "GET", "/things", params={"marker-starts": at.marker})
        return [Present(t["id"], t, marker=t["marker"], created=_moment(t.get("created"))) for t in things]

    def backend(self, site):
        return site.region

    def same_place(self, recorded, site):
        return recorded.region == site.region


def _moment(text):
    return datetime.fromisoformat(text) if text else None


class NamedThings(TaggedThings):
    identity = Named(settles_within=WINDOW)

    def keys(self, at):
        return {"marker": at.marker, "name": at.owner.name}


class IdempotentThings(TaggedThings):
    identity = Idempotent(settles_within=WINDOW, searchable=False)

    def keys(self, at):
        return {}

    async def create(self, at, want):
        return await self.call(
            at, "POST", "/things", json={"token": at.token, "marker": at.marker, "size": want}
        )


class UnfindableThings(IdempotentThings):
    identity = Unfindable()

    async def create(self, at, want):
        return await self.call(at, "POST", "/things", json={"marker": at.marker, "size": want})


DRIVERS = {
    "tagged": TaggedThings,
    "named": NamedThings,
    "idempotent": IdempotentThings,
    "unfindable": UnfindableThings,
}


def site_of(widget):
    return Site(region=widget.spec.region, login=SecretRef(name=widget.spec.login))


async def describe_widget(widget, ctx):
    spec, status = widget.spec, WidgetStatus()

    def on_seen(id, _):
        nonlocal status
        ctx.publish(status := replace(status, id=id))

    for step in spec.steps:
        if step.startswith("child:"):
            await ctx.owns(ConfigMap(metadata=Meta(name=step.removeprefix("child:"))))
            continue
        adopt = Adopt(spec.adopt) if spec.adopt else None
        driver = DRIVERS[spec.identity]
        await ctx.external(
            step, driver, site_of(widget), spec.size, policy=spec.policy, adopt=adopt, on_seen=on_seen
        )
    return status


async def inherit_from_status(widget, ctx):
    return [Inherited("main", TaggedThings, site_of(widget), widget.status.id)]


def widget_controller(**options):
    return controller(Widget, drivers=list(DRIVERS.values()), owns=[ConfigMap], **options)(describe_widget)


widgets = widget_controller()
