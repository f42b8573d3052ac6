import re
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tenure import SecretRef, controller
from tenure.local import Child, conda_prefix
from tenure.runtime.informer import Informer
from tenure.testing import eventually
from tests.support.widgets import Site, TaggedThings, Widget, widgets

ALERTS = Path(__file__).parents[2] / "deploy/alerts.yaml"
OF_CONTROLLER_RUNTIME = """
    controller_runtime_reconcile_total controller_runtime_reconcile_errors_total
    controller_runtime_terminal_reconcile_errors_total controller_runtime_reconcile_panics_total
    controller_runtime_reconcile_timeouts_total controller_runtime_reconcile_time_seconds_bucket
    controller_runtime_active_workers controller_runtime_max_concurrent_reconciles
    workqueue_depth workqueue_adds_total workqueue_retries_total workqueue_queue_duration_seconds_bucket
    workqueue_work_duration_seconds_bucket workqueue_unfinished_work_seconds
    workqueue_longest_running_processor_seconds rest_client_requests_total leader_election_master_status
"""


def scrape(running):
    families = text_string_to_metric_families(running.manager.metrics().decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_show_what_is_stuck_and_have_every_name_that_dashboards_and_alerts_use(shop, run_controllers):
    running = run_controllers(widgets, lease="tenure-test", lease_namespace=shop.kube.namespace)
    assert scrape(running)["controller_runtime_reconcile_total", "widget", "error"] == 0
    shop.ready()
    shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.create("lost")
    shop.says("OutcomeUnknown", name="lost")
    shop.store.locked = True
    shop.kube.delete(Widget, "w")
    shop.says("Failed")

    eventually(lambda: scrape(running).get(("tenure_terminating_objects", "Widget", "Failed")) == 1)
    metrics = scrape(running)
    assert metrics["tenure_terminating_oldest_seconds", "Widget"] > 0
    assert metrics["tenure_open_create_attempts", "widget"] == 1
    assert metrics["tenure_provider_calls_total", "create", "TaggedThings", "success"] == 1
    assert metrics["tenure_provider_calls_total", "create", "TaggedThings", "error"] == 1
    assert metrics["leader_election_master_status", "tenure-test"] == 1
    rules = " ".join(rule["expr"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"])
    wanted = {*OF_CONTROLLER_RUNTIME.split(), *re.findall(r"\b[a-z]+(?:_[a-z]+){2,}", rules)}
    # That one has no value before the first audit; see test_leak_audit.py.
    assert wanted - {key[0] for key in metrics} == {"tenure_leaked_resources"}


def test_names_in_a_purpose_make_no_series_of_their_own(shop, run_controllers):
    async def nothing(at):
        pass

    @controller(Widget, drivers=widgets.drivers)
    async def asks(widget, ctx):
        site = Site(region="north", login=SecretRef(name="login"))
        await ctx.consult(f"look up {widget.name}", TaggedThings, site, nothing)
        await ctx.adjust(f"attach {widget.name}", TaggedThings, site, nothing)

    running = run_controllers(asks)
    for name in ("a", "b"):
        shop.create(name)
        shop.says("Ready", name=name)
    assert {key[1] for key in scrape(running) if key[0] == "tenure_provider_calls_total"} == {
        "consult",
        "adjust",
    }


def test_prometheus_loads_the_alert_rules(tmp_path):
    program = conda_prefix("prometheus", ["prometheus >=2.34"]) / "bin/prometheus"
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)]}))
    with Child(
        [program, "--web.listen-address=127.0.0.1:0"], log=tmp_path / "log", cwd=tmp_path
    ) as prometheus:
        prometheus.wait_until(lambda: "Server is ready" in prometheus.output())
        assert "Completed loading of configuration file" in prometheus.output()


def test_process_is_not_alive_once_a_watch_has_died(shop, run_controllers, monkeypatch):
    running = run_controllers(widgets)
    assert running.manager.alive
    monkeypatch.setattr(Informer, "_take", lambda *_: 1 / 0)
    shop.create()
    eventually(lambda: not running.manager.alive)
    with pytest.raises(RuntimeError, match="has died"):
        running.stop()
