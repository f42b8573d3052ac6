"""The old tag key is searched only where a resource may have it."""

import pytest

from tenure.controllers.aws.services.ec2.old_markers import OldMarkers


async def test_old_key_is_skipped_only_after_a_late_enough_listing_showed_none():
    now, listings = 100, []
    markers = OldMarkers(visible_within=10, clock=lambda: now)

    async def may_exist(place, *, listed):
        async def any_listed():
            listings.append(place)
            if listed is None:
                raise TimeoutError
            return listed

        return await markers.may_exist(place, any_listed)

    assert await may_exist("new", listed=False) and not listings
    now += 10
    for _ in range(2):
        assert not await may_exist("new", listed=False)
        assert await may_exist("old", listed=True)
    with pytest.raises(TimeoutError):
        await may_exist("down", listed=None)
    assert await may_exist("down", listed=False)
    assert listings == ["new", "old", "down"]
    now += 3601
    assert await may_exist("new", listed=True)
