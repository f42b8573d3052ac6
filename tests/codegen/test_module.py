import ast
import itertools
import sys
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Resource, TenureError, from_json, to_json
from tenure.codegen.module import write_module
from tenure.codegen.names import field_name
from tenure.codegen.schemas import KindSchema
from tenure.kube.model.resource import Kind

NUMBERS = itertools.count()
TEXT = {"type": "string"}


def generated(root, name="Thing", shared=None):
    kind = Kind(Resource, "example.com", "v1", name, "things", origin="foreign")
    source = write_module([KindSchema(kind, root, shared or {})])
    module = types.ModuleType(f"generated{next(NUMBERS)}")
    sys.modules[module.__name__] = module
    exec(source, vars(module))
    [model] = [value for value in vars(module).values() if "__kind__" in getattr(value, "__dict__", ())]
    return model, source


def having(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("wire", "python"),
    [
        ("podIPs", "pod_ips"),
        ("clusterIP", "cluster_ip"),
        ("TLSConfig", "tls_config"),
        ("enableIPv6", "enable_ipv6"),
        ("from", "from_"),
        ("x-list.type", "x_list_type"),
        ("2fa", "n2_fa"),
    ],
)
def test_a_field_is_named_as_python_would(wire, python):
    assert field_name(wire, ()) == python


AWKWARD = st.sampled_from(["field", "str", "name", "Model", "None", "a_b", "aB", "a-b", "class", "_x"])
NAMES = AWKWARD | st.text(
    st.characters(min_codepoint=32, codec="utf-8", exclude_characters='"\\'), min_size=1
)


@given(st.sets(NAMES, min_size=1, max_size=6))
def test_fields_of_any_name_are_read_and_written(names):
    model, _ = generated(having(spec=having(**{name: having(**{name: TEXT}) for name in names})))
    body = {"metadata": {"name": "a"}, "spec": {name: {name: name} for name in names}}
    assert to_json(from_json(body, model)) == body


@given(st.text() | st.sampled_from(['"""\nimport os\n"""', "ends in \\", 'ends in "', "\\N{x}" * 40]))
def test_a_description_stays_text(text):
    _, source = generated(having(spec={**TEXT, "description": text, "enum": [text]}) | {"description": text})
    statements = {type(node) for node in ast.parse(source).body[-1].body}
    assert statements <= {ast.Expr, ast.AnnAssign}
    assert sum(isinstance(node, ast.Call) for node in ast.walk(ast.parse(source))) == 1


def test_a_kind_may_be_named_like_an_import():
    model, _ = generated(having(name=TEXT, spec=having(size=TEXT)), name="Model")
    thing = from_json({"metadata": {"name": "a"}, "name": "b", "spec": {"size": "c"}}, model)
    assert (model.__kind__.name, thing.name, thing.name_, thing.spec.size) == ("Model", "a", "b", "c")


def test_a_type_that_contains_itself_ends_in_plain_data():
    tree = {"$ref": "#/components/schemas/a.Tree"}
    model, _ = generated(having(spec=tree), shared={"a.Tree": having(leaf=TEXT, left=tree)})
    thing = from_json({"metadata": {}, "spec": {"leaf": "a", "left": {"leaf": "b"}}}, model)
    assert (thing.spec.leaf, thing.spec.left) == ("a", {"leaf": "b"})


def test_only_what_is_always_there_is_required():
    spec = having(size=TEXT, parts={"type": "array", "items": TEXT}) | {"required": ["size", "parts"]}
    model, _ = generated(having(spec=spec))
    assert from_json({"metadata": {}, "spec": {"size": "s", "parts": None}}, model).spec.parts is None
    with pytest.raises(ValueError, match="size"):
        from_json({"metadata": {}, "spec": {}}, model)


@pytest.mark.parametrize("default", ["small", ""])
def test_a_required_field_with_a_default_is_left_to_the_server(default):
    model, _ = generated(having(spec=having(size=TEXT | {"default": default}) | {"required": ["size"]}))
    assert to_json(from_json({"metadata": {}, "spec": {}}, model).spec) == {}


@pytest.mark.parametrize(
    "opening",
    ["x-kubernetes-preserve-unknown-fields", "additionalProperties", "x-kubernetes-embedded-resource"],
)
def test_keys_beside_the_named_ones_are_kept(opening):
    values = having(size=TEXT) | {opening: True}
    model, _ = generated(having(spec=having(one=values, many={"type": "array", "items": values})))
    given = {"size": "s", "kind": {"deep": [1]}}
    body = {"metadata": {}, "spec": {"one": given, "many": [given]}}
    assert to_json(from_json(body, model)) == body


def test_a_kind_without_a_schema_keeps_its_spec_and_status():
    model, _ = generated({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
    body = {"metadata": {}, "spec": {"a": 1}, "status": {"b": 2}}
    assert to_json(from_json(body, model)) == body


def test_a_malformed_schema_is_named():
    with pytest.raises(TenureError, match="the schema of Thing is malformed"):
        generated(having(spec="text"))
