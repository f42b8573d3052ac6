"""The state of the controllers in Prometheus's format, under controller-runtime's names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tenure.lifecycle.runner import Runner

_RESULTS = ("success", "error", "requeue", "requeue_after")


def render_metrics(runners: Sequence[Runner]) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Runners(runners))
    for own in dict.fromkeys(metric for runner in runners for metric in runner.controller.metrics):
        registry.register(own)
    return generate_latest(registry)


class _Runners(Collector):
    """Read when scraped, so that a pass pays nothing for metrics."""

    def __init__(self, runners: Sequence[Runner]) -> None:
        self._runners = runners

    def collect(self) -> Iterator[Metric]:
        prefix = "controller_runtime_"
        passes = CounterMetricFamily(
            prefix + "reconcile", "Passes, by result.", labels=["controller", "result"]
        )
        errors = CounterMetricFamily(
            prefix + "reconcile_errors", "Passes that failed.", labels=["controller"]
        )
        active = GaugeMetricFamily(prefix + "active_workers", "Passes now running.", labels=["controller"])
        depth = GaugeMetricFamily(
            "workqueue_depth", "Objects that wait for a pass.", labels=["name", "controller"]
        )
        for runner in self._runners:
            name = runner.controller.name
            for result in _RESULTS:
                passes.add_metric([name, result], runner.results[result])
            errors.add_metric([name], runner.results["error"])
            active.add_metric([name], runner.queue.running)
            depth.add_metric([name, name], len(runner.queue))
        yield from (passes, errors, active, depth)
