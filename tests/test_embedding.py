import asyncio
import logging
import signal

import pytest
import structlog

from tenure import ConfigMap, TenureError, controller
from tenure.embedding import running
from tenure.testing import eventually_async
from tests.support.gadgets import Gadget, gadget
from tests.support.workshop import workshop


@pytest.fixture
def where(kube, control_plane):
    kube.install_crds(workshop)
    return {"kubeconfig": control_plane.kubeconfig, "namespace": kube.namespace}


async def test_controllers_run_during_the_block_and_leave_the_program_as_it_was(kube, where):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        return handlers, structlog.is_configured(), logging.lastResort, [*logging.root.handlers]

    structlog.reset_defaults()
    before, tasks = state(), asyncio.all_tasks()
    async with running(workshop, **where) as manager:
        kube.create(gadget())
        await eventually_async(lambda: kube.get(ConfigMap, "a"))
        assert manager.serving and b"controller_runtime_reconcile_total" in manager.metrics()
        assert state() == before
    assert not manager.serving and asyncio.all_tasks() == tasks


async def test_logs_go_to_the_programs_logging_without_local_variables(kube, where, caplog, capsys):
    @controller(Gadget, name="careless")
    async def careless(gadget, ctx):
        password = "hunter" + "2"
        raise KeyError(len(password))

    structlog.reset_defaults()
    async with running(careless, **where):
        kube.create(gadget())
        await eventually_async(lambda: "KeyError: 7" in caplog.text)
    assert "Traceback" in caplog.text and "hunter2" not in caplog.text
    assert capsys.readouterr() == ("", "")


async def test_a_lost_lease_ends_the_block_with_its_cause(kube, where):
    settings = {"lease": "program", "lease_namespace": kube.namespace, "time_scale": 0.2}
    with pytest.raises(TenureError, match=r"(?i)lease"):
        async with running(workshop, **where, **settings):
            kube.create(gadget())
            await eventually_async(lambda: kube.get(ConfigMap, "a"))
            kube.patch("Lease", "program", {"spec": {"holderIdentity": "another"}})
            await asyncio.sleep(60)
            pytest.fail("the block went on")


async def test_the_programs_own_error_comes_out_as_it_is(where):
    with pytest.raises(TimeoutError, match="mine"):
        async with running(workshop, **where):
            raise TimeoutError("mine")
