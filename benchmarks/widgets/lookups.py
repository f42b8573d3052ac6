"""The floor under a Python peer's start: `lookups.py URL COUNT WORKERS` only looks widgets up in the store.

It prints the CPU seconds that it has used.
"""

import asyncio
import sys
import time

import uvloop

from tenure.http_client import HttpClient


async def main(url, count, workers):
    tags = iter(range(count))

    async def look_up():
        for tag in tags:
            await store.request("GET", "widgets", query={"tag": tag})

    async with HttpClient(url) as store:
        await asyncio.gather(*(look_up() for _ in range(workers)))


uvloop.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
print(time.process_time())
