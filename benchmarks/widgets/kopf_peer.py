"""The comparison's job on kopf: keep one widget in the store for each Widget."""

import asyncio
import os

import kopf

from tenure.http_client import HttpClient  # Not from `tenure`, which would load the runtime.

WIDGETS = ("example.tenure.dev", "v1", "widgets")


@kopf.on.startup()
async def configure(settings, memo, **_):
    settings.posting.enabled = False  # The others record no event for an object that is well.
    memo.store, memo.turns = HttpClient(os.environ["STORE"]), asyncio.Semaphore(int(os.environ["WORKERS"]))


@kopf.on.cleanup()
async def close(memo, **_):
    await memo.store.close()


@kopf.on.login()
def login(**options):
    return kopf.login_with_kubeconfig(**options)


async def call(memo, method, path, **options):
    async with memo.turns:
        return await memo.store.request(method, path, **options)


@kopf.on.resume(*WIDGETS)
@kopf.on.create(*WIDGETS)
@kopf.on.update(*WIDGETS)
async def widget(namespace, name, spec, status, memo, **_):
    tag, size = f"{namespace}.{name}", spec["size"]
    found = await call(memo, "GET", "/widgets", query={"tag": tag})
    stored = found[0] if found else await call(memo, "POST", "/widgets", body={"tag": tag, "size": size})
    if stored["size"] != size:
        await call(memo, "PATCH", f"/widgets/{stored['id']}", body={"size": size})
    result = {"id": stored["id"], "size": size}
    return None if result == status.get("widget") else result


@kopf.on.delete(*WIDGETS)
async def delete(namespace, name, memo, **_):
    for stored in await call(memo, "GET", "/widgets", query={"tag": f"{namespace}.{name}"}):
        await call(memo, "DELETE", f"/widgets/{stored['id']}")
