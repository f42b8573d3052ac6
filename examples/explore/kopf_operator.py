"""The widget operator as one would ordinarily write it with kopf.

It keeps the ID in the status, makes a widget only when it has none, retries every error, and has a
finalizer through its delete handler.
"""

import os

import aiohttp
import kopf

WIDGETS = ("example.tenure.dev", "v1", "widgets")
RETRY = {"backoff": 0.5}


async def call(method, path, **options):
    async with aiohttp.request(method, os.environ["STORE"] + path, **options) as reply:
        if method == "DELETE" and reply.status == 404:
            return None
        reply.raise_for_status()
        return await reply.json()


@kopf.on.startup()
def configure(settings, **_):
    settings.networking.error_backoffs = [0.2] * 5
    settings.persistence.consistency_timeout = 2


@kopf.on.login()
def login(**options):
    return kopf.login_with_kubeconfig(**options)


@kopf.on.resume(*WIDGETS, **RETRY)
@kopf.on.create(*WIDGETS, **RETRY)
@kopf.on.update(*WIDGETS, **RETRY)
async def widget(spec, status, **_):
    if id := status.get("widget", {}).get("id"):
        await call("PATCH", f"/widgets/{id}", json={"size": spec["size"]})
    else:
        id = (await call("POST", "/widgets", json={"size": spec["size"]}))["id"]
    return {"id": id, "size": spec["size"]}


@kopf.on.delete(*WIDGETS, **RETRY)
async def delete(status, **_):
    if id := status.get("widget", {}).get("id"):
        await call("DELETE", f"/widgets/{id}")
