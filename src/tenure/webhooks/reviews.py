"""The answers to the API server's admission and conversion requests."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenure.clusterctl import Clusterctl
from tenure.kube.admission.offline import validate_object
from tenure.kube.admission.rules import Review, Rules
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Problem, from_json, to_json
from tenure.kube.model.patches import difference
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.model.versions import convert
from tenure.kube.schema.check import UNKNOWN_FIELD
from tenure.lifecycle.outcomes import Failure

Json = dict[str, Any]

_MOST_CAUSES = 100


async def validation(request: Json, kind: Kind, rules: Rules, client: Client) -> Json:
    body, old_body = request.get("object"), request.get("oldObject")
    if _leaves_spec_alone(request):
        return {"allowed": True}
    old = _decoded(old_body, kind)
    if body is None and (old is None or Clusterctl().is_moving(old)):
        return {"allowed": True}
    # The API server has pruned the object, so a field that the model lacks comes from a newer CRD.
    problems = validate_object(body, kind, lenient=True, rules=rules) if body else []
    if all(problem.warning for problem in problems):
        for validator in rules.validators:
            try:
                if body or validator.deletes:
                    dry_run = bool(request.get("dryRun"))
                    review = Review(old, _decoded(body, kind), client, validator.reads, dry_run)
                    problems += await validator.check(review) or ()
            except Failure as refusal:
                return {
                    "allowed": False,
                    "status": {"code": 400, "reason": "BadRequest", "message": str(refusal)},
                }
    answer: Json = {"allowed": True, "warnings": [str(problem) for problem in problems if problem.warning]}
    if errors := [problem for problem in problems if not problem.warning]:
        answer |= {"allowed": False, "status": _invalid(kind, request.get("name", ""), errors[:_MOST_CAUSES])}
    return answer


async def known_fields(request: Json, kind: Kind) -> Json:
    """Refuses unknown fields in an older version, which the API server would silently drop."""
    try:
        problems = validate_object(convert(request["object"], kind, kind.api_version), kind)
        errors = [problem for problem in problems if problem.message.startswith(UNKNOWN_FIELD)]
    except TenureError as error:
        errors = [Problem("spec", str(error))]
    if not errors or _leaves_spec_alone(request):
        return {"allowed": True}
    return {"allowed": False, "status": _invalid(kind, request.get("name", ""), errors[:_MOST_CAUSES])}


async def defaulting(request: Json, kind: Kind, rules: Rules) -> Json:
    obj = None if _leaves_spec_alone(request) else _decoded(request.get("object"), kind)
    if obj is None:
        return {"allowed": True}
    changes = difference(to_json(obj), to_json(rules.defaulted(obj)))
    if not (patch := list(_operations(request["object"], changes, ""))):
        return {"allowed": True}
    return {
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
    }


def conversion(request: Json, kinds: Sequence[Kind]) -> Json:
    wanted = request["desiredAPIVersion"]
    converted: list[Json] = []
    try:
        for obj in request["objects"]:
            group = wanted.rpartition("/")[0]
            kind = next((kind for kind in kinds if (kind.group, kind.name) == (group, obj["kind"])), None)
            if kind is None:
                raise TenureError(f"this server does not know {obj['kind']} of {group}")
            # Server-side apply converts fragments of an object, which may lack metadata. The API server
            # demands it in the answer all the same.
            converted.append({"metadata": {}} | convert(obj, kind, wanted))
    except TenureError as error:
        return {"result": {"status": "Failure", "message": str(error)}}
    return {"result": {"status": "Success"}, "convertedObjects": converted}


def _leaves_spec_alone(request: Json) -> bool:
    """Such an update is always admitted, so that no rule can keep a finalizer from being removed."""
    new, old = request.get("object"), request.get("oldObject")
    return bool(new and old) and new.get("spec") == old.get("spec")  # type: ignore[union-attr]


def _decoded(body: Json | None, kind: Kind) -> Resource | None:
    try:
        return from_json(body, kind.model) if body else None
    except ValueError:
        return None


def _invalid(kind: Kind, name: str, errors: Sequence[Problem]) -> Json:
    causes = [{"reason": "FieldValueInvalid", "field": p.field, "message": p.message} for p in errors]
    return {
        "code": 422,
        "reason": "Invalid",
        "message": "; ".join(map(str, errors)),
        "details": {"group": kind.group, "kind": kind.name, "name": name, "causes": causes},
    }


def _operations(have: Mapping[str, Any], changes: Mapping[str, Any], path: str) -> Iterator[Json]:
    """A merge patch as a JSON patch on the object as it was sent, so that unknown fields stay."""
    for key, value in changes.items():
        inner = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict) and isinstance(have.get(key), dict):
            yield from _operations(have[key], value, inner)
        elif value is not None:
            yield {"op": "add", "path": inner, "value": value}
        elif key in have:
            yield {"op": "remove", "path": inner}
