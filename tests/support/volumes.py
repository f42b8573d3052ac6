"""A driver and a controller that say nothing about safety, so that they show what the defaults do."""

import secrets

from tenure import Adopt, Driver, Meta, Owned, Secret, Tagged, controller
from tests.support.widgets import WINDOW, Site, TaggedThings, Widget, WidgetStatus, site_of

PASSWORDS = Owned(Secret, immutable=True)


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
