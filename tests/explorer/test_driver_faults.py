from types import SimpleNamespace

import pytest

from tenure.explorer.faults.driver_faults import _through
from tenure.explorer.faults.traffic import Traffic


@pytest.mark.parametrize(("result", "mutates"), [(True, True), ("size", True), (False, False), (None, False)])
async def test_an_update_is_a_write_if_it_says_that_it_changed_something(result, mutates):
    async def update(*_):
        return result

    traffic, at = Traffic((), 0.3, None), SimpleNamespace(owner=SimpleNamespace(name="w"))
    assert await _through(traffic, SimpleNamespace(name="things"), "update", update, {})(at) == result
    assert [call.mutates for call in traffic.recording.calls] == [mutates]
