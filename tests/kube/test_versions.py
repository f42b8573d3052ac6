import pytest

from tenure import Model, Resource, TenureError, Version, resource
from tenure.kube.admission.offline import validate
from tenure.kube.files.manifests import Document
from tenure.kube.model.versions import convert, newest


def renaming(old, new):
    def move(obj):
        if new in obj["spec"]:
            raise ValueError(f"spec.{new} is not a field of this version")
        obj["spec"][new] = obj["spec"].pop(old)
        return obj

    return move


class CrateSpec(Model):
    size: int


@resource(
    "example.com/v3",
    older=[
        Version("v2", up=renaming("volume", "size"), down=renaming("size", "volume")),
        Version("v1", up=renaming("litres", "size"), down=renaming("size", "litres")),
    ],
)
class Crate(Resource):
    spec: CrateSpec


KIND = Crate.__kind__


def crate(version, **spec):
    return {"apiVersion": f"example.com/{version}", "kind": "Crate", "metadata": {"name": "a"}, "spec": spec}


def findings(body):
    return [(found.field, found.message) for found in validate([Document("f", 1, 1, body)], [KIND])]


def test_any_version_converts_to_any_other_and_the_original_stays():
    forms = [crate("v1", litres=2), crate("v2", volume=2), crate("v3", size=2)]
    for source in forms:
        assert [convert(source, KIND, target["apiVersion"]) for target in forms] == forms
    assert forms[0] == crate("v1", litres=2)


def test_an_unknown_version_is_refused_with_those_that_are_known():
    with pytest.raises(TenureError, match=r"v3 or example.com/v2 or example.com/v1, not example.com/v9"):
        convert(crate("v1", litres=2), KIND, "example.com/v9")
    [(field, message)] = findings(crate("v9"))
    assert field == "apiVersion" and "example.com/v1 or example.com/v2 or example.com/v3" in message


def test_only_older_objects_of_known_kinds_are_brought_up_to_date():
    other = crate("v1", litres=2) | {"kind": "Barrel"}
    assert newest(crate("v1", litres=2), [KIND]) == crate("v3", size=2)
    assert newest(other, [KIND]) is other


def test_an_older_manifest_is_validated_through_up():
    assert findings(crate("v1", litres=2)) == []
    [(field, message)] = findings(crate("v1", litres="two"))
    assert field == "spec.size" and message.endswith("(read as v3)")


def test_a_manifest_that_cannot_be_converted_is_a_finding():
    assert findings(crate("v1", size=2)) == [
        ("", "cannot be converted to v3: spec.size is not a field of this version")
    ]
    [(_, message)] = findings(crate("v1") | {"spec": 7})
    assert message.startswith("cannot be converted to v3: a field is malformed")
