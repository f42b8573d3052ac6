"""The models against upstream's CRDs, and against the SDK's service models."""

import ast

import botocore.session
import pytest

from tenure import from_json
from tenure.codegen.aws import sources
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.models.shapes import from_reply, to_request, wire_name
from tenure.controllers.aws.services.s3.configurations import CONFIGURATIONS, Single
from tenure.controllers.aws.services.s3.generated import BucketSpec
from tenure.controllers.aws.services.s3.model import Bucket
from tenure.controllers.aws.target import build
from tenure.kube.schema.crd import crd_for
from tenure.kube.schema.structural import schema_of
from tenure.targets import kinds_of
from tests.support.crds import upstream_crd

KINDS = [kind for kind in kinds_of(build(Options(services=("all",)))) if kind.origin == "own"]


def outline(node, path=""):
    """Each path with its type, what it requires, its choices and its rules."""
    rules = [rule["rule"] for rule in node.get("x-kubernetes-validations", ())]
    found = {
        path: (node["type"], sorted(node.get("required", ())), node.get("enum"), rules, node.get("default"))
    }
    for name, inner in node.get("properties", {}).items():
        found |= outline(inner, f"{path}.{name}")
    return found | (outline(node["items"], f"{path}[]") if "items" in node else {})


def test_there_is_a_crd_for_each_kind():
    assert len({crd_for(kind)["metadata"]["name"] for kind in KINDS}) == 56


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_the_crd_has_upstreams_names_fields_types_and_columns(kind):
    if not (upstream := upstream_crd(kind.crd_name)):
        pytest.skip("TENURE_UPSTREAM_CRDS is not set")
    specs = [crd["spec"] for crd in (crd_for(kind), upstream)]
    assert (specs[0]["names"], specs[0]["scope"]) == (specs[1]["names"], specs[1]["scope"])
    versions = [spec["versions"][0] for spec in specs]
    ours, theirs = (outline(version["schema"]["openAPIV3Schema"]) for version in versions)
    if kind.name == "FieldExport":  # Ours is laxer: the status need not have conditions.
        del ours[".status"], theirs[".status"]
    assert ours == theirs
    columns = [{(c["name"], c["jsonPath"]) for c in v.get("additionalPrinterColumns", ())} for v in versions]
    assert columns[0] >= columns[1]


def test_the_generated_models_are_current():
    for path, source in sources().items():
        assert ast.dump(ast.parse(path.read_text())) == ast.dump(ast.parse(source)), "run make aws-models"


def filled(node):
    if node["type"] == "object":
        return {name: filled(inner) for name, inner in node["properties"].items() if not name.endswith("Ref")}
    if node["type"] == "array":
        return [filled(node["items"])]
    text = "2030-01-01T00:00:00Z" if node.get("format") == "date-time" else "x"
    return {"string": text, "integer": 1, "boolean": True}[node["type"]]


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_every_field_of_a_configuration_reaches_the_sdk_and_comes_back(name, s3_model):
    configuration = CONFIGURATIONS[name]
    single = isinstance(configuration, Single)
    operation = s3_model.operation_model(("Put" if single else "PutBucket") + configuration.name)
    shape = operation.input_shape.members[configuration.parameter if single else configuration.name]
    node = schema_of(Bucket.__kind__)["properties"]["spec"]["properties"][wire_name(BucketSpec, name)]
    whole = from_json(filled(node.get("items", node)), configuration.model)
    assert from_reply(to_request(whole, shape), configuration.model) == whole


@pytest.fixture(scope="module")
def s3_model():
    return botocore.session.get_session().get_service_model("s3")
