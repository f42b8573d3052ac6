"""`tenure validate --previous` and `tenure plan` refuse the edits that the API server refuses."""

import json
from collections.abc import Mapping
from typing import Annotated

import pytest

from tenure import (
    IMMUTABLE,
    ApiError,
    Model,
    Problem,
    Resource,
    Schema,
    controller,
    kind_of,
    resource,
    validates,
)
from tenure.kube.admission.edits import edit_problems
from tests.support.clinic import invoke
from tests.support.planning import plan_for

Short = Annotated[str, Schema(max_length=20)]


class Port(Model):
    name: Short
    number: Annotated[int, IMMUTABLE] = 80


class PlotSpec(Model):
    zone: Annotated[Short, IMMUTABLE] | None = None
    size: Annotated[int, IMMUTABLE] = 64
    kinds: Annotated[tuple[Short, ...], Schema(list_type="set", max_items=5), IMMUTABLE] = ()
    order: Annotated[tuple[Short, ...], Schema(max_items=5), IMMUTABLE] = ()
    ports: Annotated[tuple[Port, ...], Schema(list_type="map", list_map_keys=("name",), max_items=5)] = ()
    limits: Mapping[str, Annotated[int, IMMUTABLE]] | None = None
    floors: int = 1


@resource("edits.tenure.dev/v1")
class Plot(Resource):
    spec: PlotSpec


@validates(Plot)
async def never_lower(review):
    if review.old and review.new.spec.floors < review.old.spec.floors:
        return [Problem("spec.floors", "can only grow")]
    return []


@controller(Plot)
async def plots(plot, ctx): ...


def plot(spec, name="a", **metadata):
    return {
        "apiVersion": "edits.tenure.dev/v1",
        "kind": "Plot",
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


A, B = {"name": "a"}, {"name": "b", "number": 1}
EDITS = [
    ({"zone": "a"}, {"zone": "b"}, "spec.zone"),
    ({"zone": "a"}, {}, None),
    ({}, {"zone": "a"}, None),
    ({"zone": "a"}, {"zone": None}, None),
    ({}, {"size": 64}, None),
    ({}, {"size": 1}, "spec.size"),
    ({"size": 1}, {}, "spec.size"),
    ({"kinds": ["a", "b"]}, {"kinds": ["b", "a"]}, None),
    ({"kinds": ["a", "b"]}, {"kinds": ["a"]}, "spec.kinds"),
    ({"order": ["a", "b"]}, {"order": ["b", "a"]}, "spec.order"),
    ({"ports": [A, B]}, {"ports": [B, A]}, None),
    ({"ports": [A]}, {"ports": [B, A | {"number": 2}]}, "spec.ports[1].number"),
    ({"limits": {"a": 1}}, {"limits": {"a": 1, "b": 2}}, None),
    ({"limits": {"a": 1}}, {"limits": {"a": 2}}, "spec.limits.a"),
]


async def test_the_verdict_is_the_api_servers(kube):
    kube.install_crds(plots)
    for number, (old, new, field) in enumerate(EDITS):
        stored = kube.create(plot(old, f"p{number}"))
        try:
            kube.request("PUT", kind_of(Plot).path(kube.namespace, f"p{number}"), stored | {"spec": new})
            refused = False
        except ApiError as error:
            refused = "cannot be changed" in str(error)
        problems = await edit_problems(plot(old), plot(new), kind_of(Plot))
        assert ([problem.field for problem in problems], refused) == ([field] if field else [], bool(field))


def test_a_plan_fails_on_a_refused_edit(kube, proxy):
    kube.install_crds(plots)
    for name in "abc":
        kube.create(plot({"zone": "a", "floors": 2}, name))
    specs = {"a": {"zone": "b", "floors": 2}, "b": {"zone": "a"}, "c": {"zone": "a", "floors": 3}}
    plan = plan_for(proxy, kube.namespace, plots, apply=[plot(spec, name) for name, spec in specs.items()])
    assert not plan.is_safe
    assert [(each.object[-1], each.reason, each.message) for each in plan.unknown] == [
        ("a", "EditRefused", "<test>:1: spec.zone: cannot be changed"),
        ("b", "EditRefused", "<test>:3: spec.floors: can only grow"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "fields"),
    [
        (plot({"zone": "a"}), plot({"zone": "b"}), ["spec.zone"]),
        (plot({"zone": "a"}, namespace="x"), plot({"zone": "b"}), ["spec.zone"]),
        (plot({"zone": "a"}, namespace="x"), plot({"zone": "b"}, namespace="y"), []),
        (plot({"zone": "a"}), plot({"zone": "b"}, "b"), []),
        (plot({"floors": 2}), plot({}), ["spec.floors"]),
        (plot({"ports": 5}), plot({"ports": [A]}), []),
        ({"kind": 1, "metadata": []}, plot({}), [""]),
    ],
)
def test_validate_compares_each_manifest_with_its_previous_version(tmp_path, old, new, fields):
    (tmp_path / "old.json").write_text(json.dumps({"kind": "List", "items": [old]}))
    flags = "-f", "-", "--previous", tmp_path / "old.json", "-o", "json"
    result = invoke("validate", __file__, *flags, input=json.dumps(new))
    assert [finding["field"] for finding in json.loads(result.stdout)["findings"]] == fields
    assert result.exit_code == any(fields)
