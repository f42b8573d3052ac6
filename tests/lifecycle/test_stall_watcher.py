import gc
import queue
import sys

from tenure.lifecycle.manager.stalls import reporting_stalls
from tenure.testing import eventually


def test_no_garbage_is_collected_while_the_threads_are_listed_as_that_can_hang_python(monkeypatch):
    collecting, list_frames = queue.Queue(), sys._current_frames

    def noting():
        collecting.put(gc.isenabled())
        return list_frames()

    monkeypatch.setattr(sys, "_current_frames", noting)
    with reporting_stalls():
        assert [collecting.get(timeout=60) for _ in range(2)] == [False, False]
    eventually(gc.isenabled)
