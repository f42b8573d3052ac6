"""What earlier releases stored. A folder of samples is never edited: a new format gets a new one."""

import json
from pathlib import Path

import pytest

from tenure import Ref, from_json, to_json
from tenure.controllers.aws.models.tags import marker_in
from tenure.controllers.ipam.infoblox import marks as infoblox
from tenure.controllers.ipam.netbox.api import Record
from tenure.controllers.ipam.netbox.driver import _carries
from tenure.controllers.openstack.drivers.marks import marker_of
from tenure.kube.admission.offline import validate
from tenure.kube.files.manifests import read_manifests
from tenure.kube.model.versions import convert
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.ledger.annotation import dump_ledger, ledger_key, parse_ledger
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.legacy import entry_fields
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.lifecycle.ledger.tombstones import NAMESPACE, name_for, read_tombstones
from tenure.lifecycle.state.users import guard_name
from tenure.targets import bundled_targets, kinds_of, load_targets

SAMPLES = Path(__file__).with_name("formats") / "1"


def sample(name, format=1):
    return json.loads((SAMPLES.with_name(str(format)) / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def controllers():
    return load_targets(bundled_targets())


OWNER = Ref("example.com", "Gateway", "team", "web")
OF_A_STATE = ("origin", "id", "attempt", "nextMarker", "doubles")
SENT = {"token": "9f2c", "at": "2026-01-02T03:04:05Z", "pending": 1}
STATES = {
    1: [
        {"is": "bound", "id": "lb-17", "origin": "created", "attempt": SENT},
        {"is": "adopting"},
        {"is": "vacant", "origin": "adopted"},
        {"is": "vacant", "origin": "inherited"},
        {"is": "observed"},
    ],
    2: [
        {
            "is": "deleting",
            "id": "lb-17",
            "origin": "created",
            "attempt": SENT | {"at": "2030-01-01T00:00:00Z", "unanswered": 1},
            "doubles": ["lb-16"],
        },
        {
            "is": "remarking",
            "id": "lb-4",
            "origin": "adopted",
            "marker": "tenure-npnsmkycaf-ci2lw3gckjluz6imdrqobrqw-1",
        },
    ],
}


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def test_ledger_of_this_format_opens_whole_and_still_belongs_to_its_object():
    ledger = parse_ledger(json.dumps(sample("ledger", 3)))
    assert json.loads(dump_ledger(ledger)) == sample("ledger", 3)
    assert all(entry.is_for(OWNER) for entry in ledger.entries)


@pytest.mark.parametrize("format", [1, 2])
def test_older_ledger_is_migrated_whole_and_still_belongs_to_its_object(format):
    old = sample("ledger", format)
    ledger = parse_ledger(dump_ledger(parse_ledger(json.dumps(old))))
    new = to_json(ledger)
    assert new["loss"] == {"at": old["lost"], "rebuilding": True}
    assert new["holder"] == old.get("holder", {"installation": "m5kk7frsuj"})
    assert without(new, "version", "entries", "holder", "loss") == without(
        old, "version", "entries", "holder", "lost"
    )
    assert [entry["state"] for entry in new["entries"]] == STATES[format]
    for now, then in zip(new["entries"], old["entries"], strict=True):
        like = old["entries"][then["like"]] if "like" in then else {}
        shared = {name: like[name] for name in ("driver", "site", "account", "guards") if name in like}
        assert without(now, "state") == without(then | shared, "like", *OF_A_STATE)
    assert all(entry.is_for(OWNER) for entry in ledger.entries)


@pytest.mark.parametrize(
    ("stored", "state", "policy"),
    [
        ({"attempt": SENT}, {"is": "creating", "attempt": SENT}, "delete"),
        ({"id": "a", "attempt": SENT | {"unseen": True}}, {"is": "unseen", "origin": "created"}, "delete"),
        # The release took a resource that it had only recognised by its marker for created.
        ({"id": "a", "attempt": SENT | {"token": ""}}, {"is": "bound", "origin": "recognised"}, "delete"),
        # And it stored a policy that it could not read back.
        ({"id": "a", "attempt": SENT, "policy": "Retain"}, {"is": "bound", "origin": "created"}, "retain"),
    ],
)
def test_flags_of_format_2_become_a_state(stored, state, policy):
    old = sample("ledger", 2)
    old["entries"] = [without(old["entries"][0], "id", "attempt", "doubles") | stored]
    [entry] = to_json(parse_ledger(json.dumps(old)))["entries"]
    assert state.items() <= entry["state"].items() and entry["policy"] == policy


async def test_tombstones_open_whole(client, kube):
    stones = {
        f"sample-{number}": stone
        for number, stone in enumerate(
            [*sample("tombstones"), *sample("tombstones", 2).values(), *sample("tombstones", 3).values()]
        )
    }
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    for name, stone in stones.items():
        body = {"metadata": {"name": name}, "data": {"tombstone": json.dumps(stone)}}
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", **body}, namespace=NAMESPACE)
    read = await read_tombstones(client)
    for name in stones:
        kube.delete("ConfigMap", name, namespace=NAMESPACE)
    for name, then in stones.items():
        now = to_json(read[name])
        if then["version"] == 1 and "entry" in then:
            entry, old = now.pop("entry"), then.pop("entry")
            assert without(entry, "state") == without(old, *OF_A_STATE)
            assert entry["state"].get("id") == old.get("id")
        assert now == then


@pytest.mark.parametrize("case", sample("markers"), ids=lambda case: case["marker"])
def test_a_marker_is_derived_as_before(case):
    marker = str(derive_marker(case["installation"], Ref(*case["owner"]), case["slot"], case["generation"]))
    assert (marker, infoblox.tag(marker)) == (case["marker"], case["infobloxTag"])


def test_names_of_format_2_are_derived_as_before():
    names = sample("names", 2)
    for name, stone in sample("tombstones", 2).items():
        assert name_for(from_json(entry_fields(stone["entry"]), Entry), stone["why"]) == name
    for finalizer, key in names["secondLedger"].items():
        assert ledger_key({"tenure.dev/ledger": '{"version":2,"finalizer":"other"}'}, finalizer) == key
    assert [guard_name(*case[:3]) for case in names["guards"]] == [case[3] for case in names["guards"]]
    assert marker_in({names["awsTagKey"]: sample("marks")["marker"]}) == sample("marks")["marker"]


def test_marks_at_each_provider_are_recognised():
    marks = sample("marks")
    marker = marks["marker"]
    assert marker_in({marks["awsTagKey"]: marker}) == marker
    assert _carries(Record(id=1, address="192.0.2.7/24", description=marks["netboxDescription"]), marker)
    for comment in marks["infobloxComments"]:
        assert infoblox.owners(comment, ["192.0.2.5", "192.0.2.7"]) == {"192.0.2.7": infoblox.tag(marker)}
    assert {marker_of(record) for record in marks["openstackRecords"]} == {marker}


def test_each_bundled_driver_keeps_its_name_and_reads_its_site(controllers):
    drivers = {driver.name: driver for controller in controllers for driver in controller.drivers}
    read = {
        name: to_json(from_json(site, site_model(drivers[name]))) for name, site in sample("sites").items()
    }
    assert read == sample("sites")


def test_custom_resources_are_still_valid(controllers):
    findings = validate(read_manifests([SAMPLES / "resources.yaml"]), kinds_of(controllers))
    assert findings == []


def test_the_remainder_of_a_conversion_is_restored(controllers):
    written, stored = sample("conversion")["written"], sample("conversion")["stored"]
    [kind] = [kind for kind in kinds_of(controllers) if kind.name == stored["kind"]]
    assert convert(stored, kind, written["apiVersion"]) == written
