"""An operator with more to get wrong: two slots, a login, a deletion policy, and a listing in pages."""

import itertools

from tenure import (
    Absent,
    Driver,
    HttpClient,
    Model,
    Policy,
    Present,
    Resource,
    SecretRef,
    Setup,
    Status,
    Tagged,
    controller,
    resource,
)


class WidgetSpec(Model):
    size: int
    policy: Policy = "delete"


class Stored(Model):
    id: str
    size: int


class WidgetStatus(Status):
    widget: Stored | None = None
    policy: Policy = "delete"


@resource("example.tenure.dev/v1")
class Widget(Resource):
    spec: WidgetSpec
    status: WidgetStatus = WidgetStatus()


class Site(Model):
    login: SecretRef


class Widgets(Driver[Site, int, Stored]):
    identity = Tagged(settles_within=30)

    def __init__(self, url):
        self.http = HttpClient(url, name="the store")

    async def call(self, at, *arguments, **options):
        login = await at.secret(at.site.login)
        return await self.http.request(*arguments, headers={"Authorization": login.text("token")}, **options)

    async def find(self, at):
        listed = []
        for page in itertools.count(1):
            reply = await self.call(at, "GET", "widgets", query={"page": str(page)})
            listed += reply["items"]
            if not reply["more"]:
                break
        ours = [w for w in listed if w.get("tag") == at.marker]
        return [
            Present(w["id"], Stored(id=w["id"], size=w["size"]), marker=w["tag"]) for w in ours
        ] or Absent()

    async def create(self, at, want):
        body = {"tag": at.marker, "size": want}
        return (await self.call(at, "POST", "widgets", body=body, creates=True))["id"]

    async def delete(self, at, found):
        await self.call(at, "DELETE", ["widgets", found.id])

    async def close(self):
        await self.http.close()


async def widget(widget, ctx):
    site = Site(login=SecretRef(name="login"))
    stored = await ctx.external("widget", Widgets, site, widget.spec.size)
    await ctx.external("mirror", Widgets, site, widget.spec.size)
    return WidgetStatus(widget=stored, policy=widget.spec.policy)


def policy(widget):
    return widget.spec.policy


class Options(Model):
    store: str = "http://127.0.0.1:8000"


setup = Setup(
    Options, lambda options: [controller(Widget, drivers=[Widgets(options.store)], policy=policy)(widget)]
)
