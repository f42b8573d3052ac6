"""What earlier releases stored. A folder of samples is never edited: a new format gets a new one."""

import json
from pathlib import Path

import pytest

from tenure import Ref, from_json, to_json
from tenure.controllers.aws.tags import marker_in
from tenure.controllers.ipam.infoblox import marks as infoblox
from tenure.controllers.ipam.netbox.api import Record
from tenure.controllers.ipam.netbox.driver import _carries
from tenure.controllers.openstack.marks import marker_of
from tenure.kube.admission.offline import validate
from tenure.kube.files.manifests import read_manifests
from tenure.kube.model.versions import convert
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.ledger.annotation import dump_ledger, ledger_key, parse_ledger
from tenure.lifecycle.ledger.format import Entry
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


@pytest.mark.parametrize("format", [1, 2])
def test_ledger_opens_whole_and_still_belongs_to_its_object(format):
    ledger = parse_ledger(json.dumps(sample("ledger", format)))
    assert json.loads(dump_ledger(ledger)) == sample("ledger", format)
    assert all(entry.is_for(Ref("example.com", "Gateway", "team", "web")) for entry in ledger.entries)


async def test_tombstones_open_whole(client, kube):
    stones = {
        f"sample-{number}": stone
        for number, stone in enumerate([*sample("tombstones"), *sample("tombstones", 2).values()])
    }
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    for name, stone in stones.items():
        body = {"metadata": {"name": name}, "data": {"tombstone": json.dumps(stone)}}
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", **body}, namespace=NAMESPACE)
    read = await read_tombstones(client)
    for name in stones:
        kube.delete("ConfigMap", name, namespace=NAMESPACE)
    assert {name: to_json(read[name]) for name in stones} == stones


@pytest.mark.parametrize("case", sample("markers"), ids=lambda case: case["marker"])
def test_a_marker_is_derived_as_before(case):
    marker = str(derive_marker(case["installation"], Ref(*case["owner"]), case["slot"], case["generation"]))
    assert (marker, infoblox.tag(marker)) == (case["marker"], case["infobloxTag"])


def test_names_of_format_2_are_derived_as_before():
    names = sample("names", 2)
    for name, stone in sample("tombstones", 2).items():
        assert name_for(from_json(stone["entry"], Entry), stone["why"]) == name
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
