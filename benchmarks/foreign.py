"""A controller's memory beside 100 MB of ConfigMaps or Secrets that are not its own."""

import argparse
import asyncio
import base64
import json
import secrets
import sys

from rig import Rig, in_parallel, peak_memory, print_table

from tenure import ConfigMap, Meta, Namespace, Resource, Secret, Status, controller, resource
from tenure.kube.client.api import METADATA

_TOTAL, _OURS, _MOST_GROWTH = 100_000_000, 20, 10 * 2**20
_CASES = {
    "large": ("ConfigMap", 100, False),
    "applied": ("ConfigMap", 1000, True),
    "secrets": ("Secret", 1000, False),
    "many": ("ConfigMap", 10_000, False),
}


@resource("bench.tenure.dev/v1")
class Page(Resource):
    status: Status = Status()


@controller(Page, owns=[ConfigMap], reads=[Secret])
async def pages(page, ctx):
    await ctx.need(Secret, "login")
    settings = await ctx.need(ConfigMap, "settings")
    await ctx.owns(ConfigMap(metadata=Meta(name=page.name), data=settings.data))


async def peak_after_work(rig, namespace, process):
    """Creates some objects, waits for their children, and deletes them."""
    path = Page.__kind__.path(namespace)
    for n in range(_OURS):
        page = {"apiVersion": "bench.tenure.dev/v1", "kind": "Page", "metadata": {"name": f"page-{n}"}}
        await rig.client.send("POST", path, page)
    for n in range(_OURS):
        while not await rig.client.get(ConfigMap, f"page-{n}", namespace):
            await asyncio.sleep(0.05)
    await rig.client.send("DELETE", path)
    await rig.wait_until_none(Page)
    await rig.wait_until_quiet(process)
    return peak_memory(process.pid)


def unrelated(kind, number, size, applied):
    text = secrets.token_hex(size // 2)
    data = {"text": base64.b64encode(text.encode()).decode() if kind == "Secret" else text}
    notes = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(data)} if applied else {}
    return {"metadata": {"name": f"unrelated-{number}", "annotations": notes}, "data": data}


async def measure(rig, kind, count, applied):
    """Each case has a namespace, which is all that its controller watches."""
    space = f"bench-{secrets.token_hex(4)}"
    await rig.client.create(Namespace(metadata=Meta(name=space)))
    await rig.client.create(ConfigMap(metadata=Meta(name="settings", namespace=space), data={"a": "b"}))
    await rig.client.create(Secret(metadata=Meta(name="login", namespace=space)))

    async def create(number):
        body = unrelated(kind, number, _TOTAL // count, applied)
        await rig.client.send("POST", f"/api/v1/namespaces/{space}/{kind.lower()}s", body, accept=METADATA)

    running = await rig.start_tenure(__file__, f"--namespace={space}")
    alone = await peak_after_work(rig, space, running)
    await in_parallel(create, range(count), concurrency=8)
    meanwhile = await peak_after_work(rig, space, running)
    running.kill()
    running = await rig.start_tenure(__file__, f"--namespace={space}")
    before = await peak_after_work(rig, space, running)
    running.kill()
    return alone, meanwhile - alone, before - alone


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_CASES, default=list(_CASES))
    rows, worst, cases = [], 0, [_CASES[name] for name in parser.parse_args().only]
    async with Rig(Page) as rig:
        for kind, count, applied in cases:
            alone, meanwhile, before = await measure(rig, kind, count, applied)
            worst = max(worst, meanwhile, before)
            what = f"{count:,} {kind}s of {_TOTAL // count // 1000:,} kB" + ", from `kubectl apply`" * applied
            rows.append(
                {
                    "Unrelated objects": what,
                    "Peak MiB without them": f"{alone / 2**20:.1f}",
                    "Created while it runs": f"{meanwhile / 2**20:+.1f}",
                    "There when it starts": f"{before / 2**20:+.1f}",
                }
            )
            print(*rows[-1].values(), file=sys.stderr)
    print_table(rows)
    if worst >= _MOST_GROWTH:
        sys.exit("memory grew by 10 MiB or more")


if __name__ == "__main__":
    asyncio.run(main())
