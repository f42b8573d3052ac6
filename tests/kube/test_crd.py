import subprocess
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Generic, Literal, NewType, TypeVar

import msgspec
import pytest

from tenure.kube.client.apply import apply, install_crds
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import Model, Rule, Schema
from tenure.kube.model.builtin import ConfigMap
from tenure.kube.model.conditions import Status
from tenure.kube.model.resource import Resource, kind_of, resource
from tenure.kube.schema.crd import crd_for, is_stand_in
from tests.support.gadgets import Gadget, GadgetSpec, Port, gadget

T = TypeVar("T")
KEEP = {"x-kubernetes-preserve-unknown-fields": True}


class Tree(Model):
    children: "tuple[Tree, ...]" = ()


class Box(Model, Generic[T]):
    content: T


class Tuning(Model):
    level: int = 3


class Demanding(Status):
    address: str


def kind_with(name, hint, *default, group="test.tenure.dev", **options):
    """A kind whose model has one field, and no source."""
    namespace = {"__annotations__": {name: hint}, **({name: default[0]} if default else {})}
    model = type(Resource)("Sample", (Resource,), {**namespace, "__module__": "nowhere"})
    return kind_of(resource(f"{group}/v1", **options)(model))


def root_schema(kind):
    return crd_for(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def kubectl(control_plane, *arguments):
    cache = f"--cache-dir={control_plane.folder / 'kubectl-cache'}"
    command = [control_plane.kubectl, f"--kubeconfig={control_plane.kubeconfig}", cache, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


SHAPES = [
    (int | None, (None,), {"type": "integer"}),
    (int | None, (), {"type": "integer", "nullable": True}),
    (int | None, (5,), {"type": "integer", "nullable": True, "default": 5}),
    (int, (0,), {"type": "integer", "default": 0}),
    (Annotated[int, Schema(minimum=1)], (0,), {"type": "integer", "minimum": 1}),
    (Annotated[str | None, Schema(max_length=3)], (None,), {"type": "string", "maxLength": 3}),
    (str, ("",), {"type": "string"}),
    (bytes, (b"hi",), {"type": "string", "format": "byte", "default": "aGk="}),
    (Literal[1, 2] | Literal[3], (), {"type": "integer", "enum": [1, 2, 3]}),
    (Literal["a", None], (None,), {"type": "string", "enum": ["a"]}),
    (int | str, (), {"x-kubernetes-int-or-string": True}),
    (int | float, (), {"type": "number"}),
    (Any, (None,), KEEP),
    (Mapping[str, Any], (), {"type": "object", **KEEP}),
    (NewType("Name", str), (), {"type": "string"}),
    (tuple[int | None, ...], ((),), {"type": "array", "items": {"type": "integer", "nullable": True}}),
    (tuple[str, ...], (("a",),), {"type": "array", "items": {"type": "string"}, "default": ["a"]}),
    (frozenset[int], (), {"type": "array", "items": {"type": "integer"}, "x-kubernetes-list-type": "set"}),
    (Annotated[int, msgspec.Meta(gt=0)], (), {"type": "integer", "minimum": 0, "exclusiveMinimum": True}),
    (
        Box[int],
        (),
        {"type": "object", "required": ["content"], "properties": {"content": {"type": "integer"}}},
    ),
    (
        Tuning,
        (Tuning(),),
        {"type": "object", "properties": {"level": {"type": "integer", "default": 3}}, "default": {}},
    ),
    (
        Annotated[int, Rule("self > 0", "a"), Rule("self < 9", "b")] | None,
        (None,),
        {
            "type": "integer",
            "x-kubernetes-validations": [
                {"rule": "self > 0", "message": "a"},
                {"rule": "self < 9", "message": "b"},
            ],
        },
    ),
]


@pytest.mark.parametrize(("hint", "default", "expected"), SHAPES)
async def test_each_type_gets_a_schema_that_the_api_server_accepts(client, hint, default, expected):
    kind = kind_with("value", hint, *default)
    assert root_schema(kind)["properties"]["value"] == expected
    assert root_schema(kind).get("required", []) == ([] if default else ["value"])
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    await client.send("POST", path, crd_for(kind), params={"dryRun": "All", "fieldValidation": "Strict"})


@pytest.mark.parametrize(
    ("field", "advice"),
    [
        (("spec", Tree), "Tree.children .* Tree contains itself; refer to it by name"),
        (("spec", Port | Tuning), "Sample.spec .* give each alternative an optional field"),
        (("spec", tuple[int, str]), r"write tuple\[X, ...\]"),
        (("spec", Mapping[int, str]), r"write Mapping\[str, X\]"),
        (("spec", Literal["a", 1]), "all strings or all integers"),
        (("spec", timedelta), "timedelta has no form in a schema"),
        (("spec", "Nowhere"), "define its types at the top level"),
        (("spec", Annotated[tuple[str, ...], Schema(max_length=3)]), "annotate the item type"),
        (
            ("spec", Annotated[int, Schema(maximum=3)], 4),
            r"default breaks its own limits \(must be at most 3",
        ),
        (("status", Demanding | None, None), "give address a default"),
        (("status", Tuning), "give this field a default"),
    ],
)
def test_a_model_that_cannot_be_a_crd_is_told_what_to_do(field, advice):
    with pytest.raises(TenureError, match=advice):
        crd_for(kind_with(*field))


def test_a_built_in_kind_has_no_crd():
    with pytest.raises(TenureError, match="belongs to Kubernetes"):
        crd_for(kind_of(ConfigMap))


def test_descriptions_come_from_docstrings_and_are_inherited():
    root = root_schema(kind_of(Gadget))
    spec, status = root["properties"]["spec"], root["properties"]["status"]
    assert root["description"] == "A thing to test with."
    assert spec["description"] == "What the gadget should be."
    assert spec["properties"]["size"]["description"] == "How large it is, in centimetres."
    assert spec["properties"]["ports"]["items"]["description"] == "A way in."
    assert "description" not in spec["properties"]["mode"]
    assert status["properties"]["address"]["description"] == "Where it can be reached."
    assert status["properties"]["observedGeneration"]["description"].startswith("The generation")


def test_a_class_inside_a_function_has_descriptions_too():
    @resource("test.tenure.dev/v1")
    class Inner(Resource):
        spec: GadgetSpec
        """Overrides the class's own."""

    assert root_schema(kind_of(Inner))["properties"]["spec"]["description"] == "Overrides the class's own."


def test_changing_one_crd_does_not_change_the_next():
    root_schema(kind_of(Gadget))["properties"].clear()
    assert "spec" in root_schema(kind_of(Gadget))["properties"]


def test_only_a_model_with_a_status_has_the_subresource():
    assert crd_for(kind_of(Gadget))["spec"]["versions"][0]["subresources"] == {"status": {}}
    assert "subresources" not in crd_for(kind_with("spec", int))["spec"]["versions"][0]


def test_a_new_object_has_its_defaults_and_reads_as_not_yet_observed(gadgets, kube):
    stored = kube.apply(gadget(ports=[{"name": "web"}]))
    assert stored["spec"] == {
        "size": 1,
        "mode": "on",
        "spare": False,
        "ports": [{"name": "web", "number": 80}],
    }
    assert kube.get(Gadget, "a")["status"] == {"observedGeneration": -1}


def test_rules_are_enforced_on_fields_and_inside_containers(gadgets, kube):
    kube.apply(gadget(serial="abc"))
    with pytest.raises(ApiError, match=r"spec\.serial.*cannot be changed"):
        kube.apply(gadget(serial="xyz"))
    with pytest.raises(ApiError, match=r"spec\.weights.*is unlucky"):
        kube.apply(gadget("b", weights={"left": 13}))


def test_a_condition_needs_its_transition_time(gadgets, kube):
    kube.apply(gadget())
    ready = {"type": "Ready", "status": "True", "reason": "Fine", "message": ""}
    with pytest.raises(ApiError, match="lastTransitionTime: Required"):
        kube.patch(Gadget, "a", {"status": {"conditions": [ready]}}, status=True)


@pytest.mark.parametrize("word", ["gdg", "toys"])
def test_kubectl_knows_short_names_categories_and_columns(gadgets, kube, control_plane, namespace, word):
    kube.apply(gadget(size=7))
    narrow = kubectl(control_plane, "get", word, "-n", namespace).split()
    wide = kubectl(control_plane, "get", word, "-n", namespace, "-o", "wide").split()
    assert narrow[:6] == ["NAME", "SIZE", "READY", "AGE", "a", "7"]
    assert wide[:8] == ["NAME", "SIZE", "MODE", "READY", "AGE", "a", "7", "on"]
    assert kube.get("CustomResourceDefinition", gadgets.crd_name)["metadata"]["labels"] == {"tier": "test"}


async def test_a_stand_in_keeps_fields_that_the_model_lacks(client, namespace):
    crd = crd_for(kind_with("spec", Tuning, Tuning(), group="stand-in.test.k8s.io", foreign=True))
    await install_crds(client, [crd])
    body = {"spec": {"other": {"deep": [1]}}, "status": {"phase": "Up"}}

    header = {"apiVersion": "stand-in.test.k8s.io/v1", "kind": "Sample", "metadata": {"name": "a"}}
    stored = await apply(client, header | body, namespace=namespace)

    assert {key: stored[key] for key in body} == body
    assert is_stand_in(crd)
    assert not is_stand_in(crd_for(kind_of(Gadget)))
