"""The widget operator on Tenure: `tenure run tenure_operator.py --store URL`."""

import aiohttp

from tenure import (
    Absent,
    Difference,
    Driver,
    Model,
    Present,
    Refused,
    Resource,
    Setup,
    Status,
    Tagged,
    controller,
    resource,
)


class WidgetSpec(Model):
    size: int


class Stored(Model):
    id: str
    size: int


class WidgetStatus(Status):
    widget: Stored | None = None


@resource("example.tenure.dev/v1")
class Widget(Resource):
    spec: WidgetSpec
    status: WidgetStatus = WidgetStatus()


class Site(Model):
    """There is one store, so teardown needs to be told nothing."""


def present(widget):
    return Present(widget["id"], Stored(id=widget["id"], size=widget["size"]), marker=widget["tag"])


class Widgets(Driver[Site, int, Stored]):
    identity = Tagged(settles_within=30)

    def __init__(self, url):
        self.url, self.session = url, None

    async def call(self, method, path, **options):
        self.session = self.session or aiohttp.ClientSession(self.url, raise_for_status=True)
        async with self.session.request(method, path, **options) as reply:
            return await reply.json()

    async def find(self, at):
        found = await self.call("GET", "/widgets", params={"tag": at.marker})
        return [present(widget) for widget in found] or Absent()

    async def create(self, at, want):
        try:
            return present(await self.call("POST", "/widgets", json={"tag": at.marker, "size": want}))
        except aiohttp.ClientResponseError as error:
            if error.status < 500:
                raise Refused(f"the store answered {error.status}") from None
            raise

    def differences(self, at, want, found):
        return [Difference("size", found.size, want)] if found.size != want else []

    async def update(self, at, want, found):
        await self.call("PATCH", f"/widgets/{found.id}", json={"size": want})
        return True

    async def delete(self, at, found):
        await self.call("DELETE", f"/widgets/{found.id}")

    async def close(self):
        if self.session:
            await self.session.close()


async def widget(widget, ctx):
    stored = await ctx.external("widget", Widgets, Site(), widget.spec.size)
    return WidgetStatus(widget=stored)


class Options(Model):
    store: str = "http://127.0.0.1:8000"
    """The URL of the widget store."""


setup = Setup(Options, lambda options: [controller(Widget, drivers=[Widgets(options.store)])(widget)])
