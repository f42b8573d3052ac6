import os
import signal
import stat
import sys
from pathlib import Path

import pytest

from tenure.kube.errors import TenureError
from tenure.local import Child, ScratchDir
from tenure.testing import eventually
from tests.support.processes import descendants, survivors

STUBBORN = "trap '' TERM; sleep 600 & echo up; wait"
PARENT = f"""
import time
from tenure.local import Child, ScratchDir
folder = ScratchDir().path
child = Child(["sh", "-c", {STUBBORN!r}], log=folder / "log")
child.wait_until(child.output)
print(folder, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_children_grandchildren_and_folders_end_with_their_parent(tmp_path, number):
    with Child([sys.executable, "-c", PARENT], log=tmp_path / "log") as parent:
        parent.wait_until(lambda: parent.output().endswith("\n"))
        folder, family = Path(parent.output().strip()), descendants(parent.pid)
        assert len(family) == 4  # two wardens, the shell and its sleep
        assert folder.is_dir()
        parent.send_signal(number)
        eventually(lambda: not survivors(family) and not folder.exists())


def test_stop_kills_a_child_that_ignores_sigterm_and_what_it_started(tmp_path):
    child = Child(["sh", "-c", STUBBORN], log=tmp_path / "log")
    child.wait_until(child.output)
    family = descendants(child.pid)
    assert family
    assert child.stop(grace=0.1) == child.stop() == -signal.SIGKILL
    eventually(lambda: not survivors(family))


def test_stop_lets_a_child_finish_even_if_it_was_frozen(tmp_path):
    script = "trap 'exit 7' TERM; echo up; while :; do sleep 0.05; done"
    child = Child(["sh", "-c", script], log=tmp_path / "log")
    child.wait_until(child.output)
    child.send_signal(signal.SIGSTOP)
    assert child.stop(grace=60) == 7


def test_a_child_that_dies_is_reported_with_its_own_part_of_the_log(tmp_path):
    (tmp_path / "log").write_text("an earlier run\n")
    with (
        Child(["sh", "-c", "echo disk full >&2; exit 3"], log=tmp_path / "log", name="db") as child,
        pytest.raises(TenureError, match=r"^db exited with status 3. Its log ends:\ndisk full$"),
    ):
        child.wait_until(lambda: False)


def test_a_child_that_never_gets_ready_is_reported_with_the_last_error(tmp_path):
    with (
        Child(["sleep", "600"], log=tmp_path / "log") as child,
        pytest.raises(TenureError, match=r"sleep was not ready after 0.1 s .*No such file"),
    ):
        child.wait_until((tmp_path / "socket").stat, timeout=0.1)


def test_a_program_that_cannot_run_leaves_no_warden(tmp_path):
    before = set(descendants(os.getpid()))
    with pytest.raises(TenureError, match=r"cannot run .*absent: No such file"):
        Child([tmp_path / "absent"], log=tmp_path / "log")
    assert set(descendants(os.getpid())) <= before


def test_a_scratch_folder_is_private_and_its_name_is_never_run(tmp_path):
    with ScratchDir(prefix="a b; $(exit) ") as folder:
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        (folder / "file").touch()
    assert not folder.exists()
