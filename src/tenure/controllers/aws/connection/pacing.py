"""Keeps reads within the rates that AWS allows an account, which the account's other users share."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Hashable
from typing import NamedTuple


class Rate(NamedTuple):
    per_second: float
    burst: int
    for_all_operations: bool = False
    """Whether the service counts all requests together, writes too."""


_EC2 = Rate(20, 100)
_RATES = {
    "cloudwatchlogs": Rate(10, 10),
    "elbv2": Rate(10, 40, for_all_operations=True),
    "resourcegroupstaggingapi": Rate(15, 15),
    "route53": Rate(5, 5, for_all_operations=True),
    "s3": Rate(100, 100),
    "sns": Rate(10, 10),
    "sqs": Rate(100, 100),
}
"""Any other service gets EC2's rate."""


class Pacer:
    def __init__(self) -> None:
        self._full_at: dict[Hashable, float] = {}
        """For each token bucket: when it will be full again."""

    def delay(self, place: Hashable, service: str, operation: str, *, is_read: bool, now: float) -> float:
        """Takes a turn, and returns the seconds until it comes."""
        rate = _RATES.get(service, _EC2)
        if not (is_read or rate.for_all_operations):
            return 0.0
        bucket = place, service, "" if rate.for_all_operations else operation
        self._full_at[bucket] = max(self._full_at.get(bucket, now), now) + 1 / rate.per_second
        return max(0.0, self._full_at[bucket] - now - rate.burst / rate.per_second)

    async def wait(self, place: Hashable, service: str, operation: str, *, is_read: bool) -> None:
        if seconds := self.delay(place, service, operation, is_read=is_read, now=time.monotonic()):
            await asyncio.sleep(seconds)
