import dataclasses

import pytest
import structlog

from tenure import ConfigMap, TenureError, controller
from tenure.testing import eventually
from tests.support.gadgets import Gadget, gadget
from tests.support.workshop import workshop


def test_controllers_serve_the_tests_namespace_alone_and_can_be_stopped_and_run_again(run_controllers, kube):
    with run_controllers(workshop) as running:
        kube.create(gadget(kube.namespace), namespace="default")
        kube.create(gadget(size=3))
        eventually(lambda: kube.get(Gadget, "a")["status"].get("address") == "shelf-3")
        eventually(lambda: running.manager.idle)
    assert kube.get(ConfigMap, kube.namespace, namespace="default") is None
    kube.delete(Gadget, kube.namespace, namespace="default")

    kube.delete(Gadget, "a")
    assert kube.get(Gadget, "a")["metadata"]["finalizers"] == ["tenure.dev/workshop"]
    run_controllers("tests.support.workshop")
    eventually(lambda: not kube.get(Gadget, "a") and not kube.get(ConfigMap, "a"))


def test_a_failure_to_start_is_raised_in_the_test(run_controllers):
    with pytest.raises(TenureError, match="two controllers are named workshop"):
        run_controllers(workshop, dataclasses.replace(workshop))


def test_the_logs_of_a_failed_pass_show_no_local_variables(run_controllers, kube, capsys):
    @controller(Gadget, name="careless")
    async def careless(gadget, ctx):
        password = "hunter" + "2"
        raise KeyError(len(password))

    structlog.reset_defaults()
    with run_controllers(careless):
        kube.create(gadget())
        eventually(lambda: kube.get(Gadget, "a")["status"].get("conditions"))
    output = "".join(capsys.readouterr())
    assert "KeyError: 7" in output
    assert "hunter2" not in output


def test_a_runtime_that_dies_fails_the_test(run_controllers, kube, monkeypatch):
    running = run_controllers(workshop)
    monkeypatch.setattr("tenure.runtime.store.Store.on_event", None)
    kube.create(gadget())
    eventually(lambda: not running.manager.alive and not running.manager.ready)
    with pytest.raises(RuntimeError, match="a background task has died"):
        running.stop()
