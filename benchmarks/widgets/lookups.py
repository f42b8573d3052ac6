"""The floor under a Python peer's start: `lookups.py URL COUNT WORKERS` only looks widgets up in the store.

It prints the CPU seconds that it has used.
"""

import asyncio
import sys
import time

import aiohttp
import uvloop


async def main(url, count, workers):
    tags = iter(range(count))

    async def look_up():
        for tag in tags:
            async with session.get("/widgets", params={"tag": tag}) as reply:
                await reply.json()

    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        await asyncio.gather(*(look_up() for _ in range(workers)))


uvloop.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
print(time.process_time())
