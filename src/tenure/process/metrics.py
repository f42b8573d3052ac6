"""The state of the controllers in Prometheus's format. What controller-runtime has too goes by its names.

All is read when scraped, so that a reconcile pays next to nothing for metrics.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from yarl import URL

from tenure.kube.client.api import Client
from tenure.leaks.audit import Audit
from tenure.lifecycle.running.runner import Runner
from tenure.runtime.lease import Election

_RESULTS = ("success", "error", "requeue", "requeue_after")

_OF_A_CONTROLLER: dict[str, tuple[str, Callable[[Runner], float | Histogram]]] = {
    "controller_runtime_reconcile_errors_total": ("Reconciles that failed.", lambda r: r.results["error"]),
    "controller_runtime_terminal_reconcile_errors_total": (
        "Failures that wait for a change.",
        lambda r: r.results["permanent"],
    ),
    "controller_runtime_reconcile_panics_total": ("Reconciles that met a bug.", lambda r: r.results["bug"]),
    "controller_runtime_reconcile_timeouts_total": (
        "Reconciles that overran.",
        lambda r: r.results["timeout"],
    ),
    "controller_runtime_reconcile_time_seconds": ("How long reconciles took.", lambda r: r.queue.run_times),
    "controller_runtime_active_workers": ("Reconciles now running.", lambda r: r.queue.running),
    "controller_runtime_max_concurrent_reconciles": (
        "Reconciles allowed at once.",
        lambda r: r.queue.workers,
    ),
    "workqueue_depth": ("Objects that wait for a reconcile.", lambda r: len(r.queue)),
    "workqueue_adds_total": ("Objects that were queued.", lambda r: r.queue.adds),
    "workqueue_retries_total": ("Reconciles queued with backoff.", lambda r: r.queue.retries),
    "workqueue_queue_duration_seconds": (
        "How long objects waited for a reconcile.",
        lambda r: r.queue.wait_times,
    ),
    "workqueue_work_duration_seconds": ("How long reconciles took.", lambda r: r.queue.run_times),
    "workqueue_unfinished_work_seconds": (
        "The running reconciles' ages, summed.",
        lambda r: sum(r.queue.ages()),
    ),
    "workqueue_longest_running_processor_seconds": (
        "The oldest running reconcile.",
        lambda r: max(r.queue.ages(), default=0),
    ),
    "tenure_open_create_attempts": ("Creates whose outcome is not known.", lambda r: r.open_attempts()),
}


def render_metrics(
    runners: Sequence[Runner],
    client: Client,
    election: Election | None,
    audit: Audit,
    more: Iterable[Collector],
) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    own = dict.fromkeys(metric for runner in runners for metric in runner.controller.metrics)
    for collector in (_Runtime(runners, client, election, audit), *own, *more):
        registry.register(collector)
    return generate_latest(registry)


class _Runtime(Collector):
    def __init__(
        self, runners: Sequence[Runner], client: Client, election: Election | None, audit: Audit
    ) -> None:
        self._audit = audit
        self._runners, self._client, self._election = runners, client, election

    def collect(self) -> Iterator[Metric]:
        reconciles = {
            (r.controller.name, result): r.results[result] for r in self._runners for result in _RESULTS
        }
        yield _family(
            "controller_runtime_reconcile_total",
            "Reconciles, by result.",
            ["controller", "result"],
            reconciles,
        )
        for name, (meaning, read) in _OF_A_CONTROLLER.items():
            labels = ["name", "controller"] if name.startswith("workqueue") else ["controller"]
            yield _family(
                name, meaning, labels, {(r.controller.name,) * len(labels): read(r) for r in self._runners}
            )
        host = URL(self._client.transport.server).host_port_subcomponent or ""
        requests = {(str(code), method, host): n for (code, method), n in self._client.requests.items()}
        yield _family(
            "rest_client_requests_total", "Requests to the API server.", ["code", "method", "host"], requests
        )
        if election := self._election:
            leading = {(election.name,): election.leading}
            yield _family("leader_election_master_status", "Whether this process leads.", ["name"], leading)
        yield self._objects()
        leaked = {(driver,): count for driver, count in self._audit.leaked.items()}
        yield _family("tenure_leaked_resources", "What the last leak audit found.", ["driver"], leaked)
        yield from self._terminating()
        yield from self._provider_calls()

    def _objects(self) -> Metric:
        counts = Counter(
            (runner.controller.kind.name, str(reason == "Ready").lower(), reason)
            for runner in self._runners
            for reason in runner.reasons()
        )
        return _family("tenure_objects", "Living objects, by readiness.", ["kind", "ready", "reason"], counts)

    def _terminating(self) -> Iterator[Metric]:
        counts, ages, now = Counter[tuple[str, ...]](), dict[tuple[str, ...], float](), datetime.now(UTC)
        for runner in self._runners:
            kind = runner.controller.kind.name
            ages.setdefault((kind,), 0)
            for since, reason in runner.terminating():
                counts[kind, reason] += 1
                ages[kind,] = max(ages[kind,], (now - since).total_seconds())
        yield _family(
            "tenure_terminating_objects", "Deleting objects that we hold.", ["kind", "reason"], counts
        )
        yield _family(
            "tenure_terminating_oldest_seconds", "The age of the oldest such deletion.", ["kind"], ages
        )

    def _provider_calls(self) -> Iterator[Metric]:
        # The controllers of a process share these.
        for backends in {runner.services.backends for runner in self._runners}:
            yield _family(
                "tenure_provider_calls_total",
                "Calls to drivers.",
                ["driver", "call", "result"],
                backends.calls,
            )
            yield _family(
                "tenure_provider_call_seconds", "How long they took.", ["driver", "call"], backends.call_times
            )


def _family(name: str, meaning: str, labels: list[str], values: Mapping[Any, float | Histogram]) -> Metric:
    if any(isinstance(value, Histogram) for value in values.values()):
        histogram = HistogramMetricFamily(name, meaning, labels=labels)
        for key, value in values.items():
            if isinstance(value, Histogram):
                samples = [sample for metric in value.collect() for sample in metric.samples]
                buckets = [(s.labels["le"], s.value) for s in samples if "le" in s.labels]
                histogram.add_metric(key, buckets, sum(s.value for s in samples if s.name.endswith("_sum")))
        return histogram
    family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
        name, meaning, labels=labels
    )
    for key, value in values.items():
        if not isinstance(value, Histogram):
            family.add_metric(key, value)
    return family
