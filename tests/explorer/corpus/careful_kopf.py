"""The example's kopf operator without its leaks: it tags each widget, and goes by the tag."""

import os

import aiohttp
import kopf

WIDGETS = ("example.tenure.dev", "v1", "widgets")
RETRY = {"backoff": 0.5}
SEEN = "example.tenure.dev/seen"


async def call(method, path, **options):
    async with aiohttp.request(method, os.environ["STORE"] + path, **options) as reply:
        reply.raise_for_status()
        return await reply.json()


def tag_of(meta):
    return f"{meta['namespace']}.{meta['name']}"


async def find(meta):
    return await call("GET", "/widgets", params={"tag": tag_of(meta)})


@kopf.on.startup()
def configure(settings, **_):
    settings.networking.error_backoffs = [0.2] * 5
    settings.persistence.consistency_timeout = 2


@kopf.on.login()
def login(**options):
    return kopf.login_with_kubeconfig(**options)


@kopf.on.event(*WIDGETS)
async def nudge(meta, annotations, patch, **_):
    """If the reply to its finalizer patch is lost, kopf 1.45 runs no handler until a further event comes."""
    if meta.get("finalizers") and SEEN not in annotations:
        patch.metadata.annotations[SEEN] = "yes"


@kopf.on.resume(*WIDGETS, **RETRY)
@kopf.on.create(*WIDGETS, **RETRY)
@kopf.on.update(*WIDGETS, **RETRY)
async def widget(meta, spec, status, **_):
    found = await find(meta)
    if found:
        id = found[0]["id"]
        await call("PATCH", f"/widgets/{id}", json={"size": spec["size"]})
    else:
        id = (await call("POST", "/widgets", json={"tag": tag_of(meta), "size": spec["size"]}))["id"]
    return {"id": id, "size": spec["size"]}


@kopf.on.delete(*WIDGETS, **RETRY)
async def delete(meta, status, **_):
    for stored in await find(meta):
        await call("DELETE", f"/widgets/{stored['id']}")
