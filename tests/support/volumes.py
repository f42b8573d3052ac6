"""A driver and a controller that say nothing about safety, so that they show what the defaults do."""

import secrets

from tenure import Adopt, Driver, Meta, Owned, Resource, Secret, Tagged, controller, resource
from tenure.testing import eventually
from tests.support.shop import Shop
from tests.support.widgets import WINDOW, Site, TaggedThings, Widget, WidgetSpec, WidgetStatus, site_of

PASSWORDS = Owned(Secret, immutable=True)

POLICY = "tenure.dev/deletion-policy"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Volumes(Driver[Site, int, dict]):
    identity = Tagged(settles_within=WINDOW)
    keys, call, find, create = TaggedThings.keys, TaggedThings.call, TaggedThings.find, TaggedThings.create
    mark, delete = TaggedThings.mark, TaggedThings.delete


def password():
    return Secret(metadata=Meta(name="password"), data={"password": secrets.token_hex().encode()})


async def volume(widget, ctx, slot="main", **options):
    adopt = Adopt(widget.spec.adopt) if widget.spec.adopt else None
    found = await ctx.external(slot, Volumes, site_of(widget), widget.spec.size, adopt=adopt, **options)
    return WidgetStatus(id=found["id"])


async def with_password(widget, ctx):
    await ctx.owns(password())
    return await volume(widget, ctx)


def operator(function=volume, kind=Widget, **options):
    return controller(kind, **{"drivers": [Volumes], "owns": [PASSWORDS], **options})(function)


def around(shop):
    """Options for a controller that runs in every namespace, and leaves other tests' objects alone."""
    return {"serves": lambda obj: obj.namespace.startswith(shop.kube.namespace), "shares_finalizer": True}


def another_kind(shop, name="Disk"):
    """A kind of the test's own, so that its CRD can go."""

    fields = {"__annotations__": {"spec": WidgetSpec, "status": WidgetStatus}, "__module__": __name__}
    model = type(name, (Resource,), fields | {"spec": WidgetSpec(), "status": WidgetStatus()})
    return Shop(shop.kube, shop.store, resource(f"g{secrets.token_hex(4)}.tenure.dev/v1")(model))


def delete_crd(shop):
    name = shop.kind.__kind__.crd_name
    shop.kube.request("DELETE", f"{CRDS}/{name}")
    eventually(lambda: shop.kube.get("CustomResourceDefinition", name) is None)


volumes = operator(with_password)
