"""The widget operator on Tenure: `tenure run tenure_operator.py --store URL`."""

from tenure import (
    Absent,
    Difference,
    Driver,
    HttpClient,
    Model,
    Present,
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
        self.http = HttpClient(url, name="the store")

    async def find(self, at):
        found = await self.http.request("GET", "widgets", query={"tag": at.marker})
        return [present(widget) for widget in found] or Absent()

    async def find_many(self, ats):
        return map(present, await self.http.request("GET", "widgets", query={"id": [at.id for at in ats]}))

    async def create(self, at, want):
        body = {"tag": at.marker, "size": want}
        return present(await self.http.request("POST", "widgets", body=body, creates=True))

    def differences(self, at, want, found):
        return [Difference("size", found.size, want)] if found.size != want else []

    async def update(self, at, want, found):
        await self.http.request("PATCH", ["widgets", found.id], body={"size": want})
        return True

    async def delete(self, at, found):
        await self.http.request("DELETE", ["widgets", found.id])

    async def close(self):
        await self.http.close()


async def widget(widget, ctx):
    stored = await ctx.external("widget", Widgets, Site(), widget.spec.size)
    return WidgetStatus(widget=stored)


class Options(Model):
    store: str = "http://127.0.0.1:8000"
    """The URL of the widget store."""


setup = Setup(Options, lambda options: [controller(Widget, drivers=[Widgets(options.store)])(widget)])
