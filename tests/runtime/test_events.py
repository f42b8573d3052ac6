import secrets

import pytest

from tenure import ConfigMap, Meta, Namespace, replace
from tenure.runtime.events import Recorder
from tenure.testing import eventually_async


@pytest.fixture
async def recorder(proxied, spawn):
    recorder = Recorder(proxied)
    spawn(recorder.run())
    return recorder


@pytest.fixture
async def obj(client, namespace):
    return await client.create(ConfigMap(metadata=Meta(name="a", namespace=namespace)))


def events_about(kube, obj, namespace=None):
    """As `kubectl describe` finds them."""
    path = f"/api/v1/namespaces/{namespace or obj.namespace}/events"
    return kube.request("GET", f"{path}?fieldSelector=involvedObject.uid={obj.metadata.uid}")["items"]


async def test_an_event_is_found_by_uid_and_a_long_note_is_cut_between_characters(recorder, obj, kube):
    recorder.record(obj, "Refused", "\ud800" + "é" * 2000, warning=True)
    await recorder.flush()
    (event,) = events_about(kube, obj)
    assert (event["type"], event["reason"]) == ("Warning", "Refused")
    assert event["message"] == "?" + "é" * 510 + "..."


async def test_an_event_about_a_cluster_scoped_object_goes_to_default(recorder, client, kube, namespace):
    subject = await client.get(Namespace, namespace)
    recorder.record(subject, "Seen", "hello")
    await recorder.flush()
    assert [event["type"] for event in events_about(kube, subject, "default")] == ["Normal"]


async def test_repeats_are_counted_on_one_event(recorder, obj, kube, proxy):
    for _ in range(50):
        recorder.record(obj, "Waiting", "again")
    await recorder.flush()
    assert [event["series"]["count"] for event in events_about(kube, obj)] == [50]
    assert len(proxy.writes()) == 2


async def test_a_flood_about_one_object_is_dropped(recorder, obj, kube):
    for number in range(100):
        recorder.record(obj, "Failed", f"request {number}")
    await recorder.flush()
    assert len(events_about(kube, obj)) == 25


async def test_missing_rights_are_reported_once_and_later_events_still_arrive(
    recorder, obj, kube, proxy, logs
):
    proxy.answer("POST", "/events$", 403, times=2)
    for note in "abc":
        recorder.record(obj, "Seen", note)
    await recorder.flush()
    assert [event["message"] for event in events_about(kube, obj)] == ["c"]
    assert [entry["log_level"] for entry in logs].count("warning") == 1


async def test_a_terminating_namespace_is_not_taken_for_missing_rights(recorder, obj, kube, proxy, logs):
    kube.patch(ConfigMap, "a", {"metadata": {"finalizers": ["test.tenure.dev/hold"]}})
    kube.delete(Namespace, kube.namespace)

    async def refused():
        recorder.record(replace(obj, metadata=replace(obj.metadata, uid=secrets.token_hex(8))), "Seen", "a")
        await recorder.flush()
        return proxy.writes()[-1].status == 403

    await eventually_async(refused)
    kube.patch(ConfigMap, "a", {"metadata": {"finalizers": None}})
    assert "warning" not in [entry["log_level"] for entry in logs]
