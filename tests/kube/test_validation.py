import pytest

from tenure.kube.admission.offline import validate
from tenure.kube.errors import ApiError
from tenure.kube.files.manifests import Document
from tests.support.gadgets import Gadget, gadget


def findings(body):
    return validate([Document("f.yaml", 2, 9, body)], [Gadget.__kind__])


# A manifest, and the field at fault.
CASES = [
    (gadget(), None),
    (gadget(serial=None, finish="matt", target="http", ratio=1, extra={"any": [None]}), None),
    (gadget(since="2026-01-31T12:00:00+01:00", blob="aGk=", ports=[{"name": "a"}, {"name": "b"}]), None),
    (gadget() | {"status": {"address": "ignored"}}, None),
    (
        gadget("", {"generateName": "a-", "labels": {"x.io/a": ""}, "annotations": {"X.io/a": "any text"}}),
        None,
    ),
    (gadget() | {"spec": {}}, "spec.size"),
    (gadget(size=101), "spec.size"),
    (gadget(size="1"), "spec.size"),
    (gadget(size=True), "spec.size"),
    (gadget(size=1.5), "spec.size"),
    (gadget(mode=True), "spec.mode"),
    (gadget(finish="rough"), "spec.finish"),
    (gadget(serial="ab\n"), "spec.serial"),
    (gadget(serial="a"), "spec.serial"),
    (gadget(since="yesterday"), "spec.since"),
    (gadget(blob="not base64"), "spec.blob"),
    (gadget(target=[1]), "spec.target"),
    (gadget(tags=["a", "a"]), "spec.tags[1]"),
    (gadget(tags=[None]), "spec.tags[0]"),
    (gadget(ports=[{"name": "a"}, {"name": "a", "number": 1}]), "spec.ports[1]"),
    (gadget(ports=[{"name": name} for name in "abcd"]), "spec.ports"),
    (gadget(mainPort={"name": "a", "number": 0}), "spec.mainPort.number"),
    (gadget(weights={"a": "1"}), "spec.weights.a"),
    (gadget(colour="red"), "spec.colour"),
    (gadget(""), "metadata.name"),
    (gadget("Capital"), "metadata.name"),
    (gadget(metadata={"lables": {}}), "metadata.lables"),
    (gadget(metadata={"labels": {"a": 1}}), "metadata.labels.a"),
    (gadget(metadata={"labels": {"a": "two words"}}), "metadata.labels.a"),
    (gadget(metadata={"labels": {"a/b/c": ""}}), "metadata.labels.a/b/c"),
]


def test_the_verdict_is_the_api_servers_and_names_the_field(gadgets, kube):
    def admits(body):
        try:
            kube.request("POST", gadgets.path(kube.namespace) + "?dryRun=All&fieldValidation=Strict", body)
        except ApiError as error:
            assert error.code in (400, 422)
            return False
        return True

    for body, field in CASES:
        assert admits(body) == (field is None), body
        assert [finding.field for finding in findings(body)] == ([field] if field else []), body


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (gadget(vpcId="a"), "(Gadget/a): spec.vpcId: is not a known field; did you mean vpcID?"),
        (gadget(spare=True), "(Gadget/a): spec.spare: a spare must be off"),
        (gadget(size=0), "(Gadget/a): warning: spec.size: nobody will find it"),
        (gadget() | {"kind": "gadget"}, "(gadget/a): kind: must be spelled Gadget"),
        (
            gadget() | {"apiVersion": "test.tenure.dev/v2"},
            "apiVersion: Gadget is served as test.tenure.dev/v1",
        ),
        (gadget() | {"apiVersion": "x.io/v1"}, "warning: not checked: Gadget of x.io/v1 is not a known kind"),
        (gadget() | {"metadata": []}, "(Gadget): metadata: must be an object, not a list"),
        ({"apiVersion": "v1"}, ": kind: is required"),
    ],
)
def test_a_finding_names_the_file_the_document_and_the_cause(body, expected):
    (finding,) = map(str, findings(body))
    assert finding.startswith("f.yaml:9: document 2")
    assert expected in finding
