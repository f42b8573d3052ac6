"""Immutable fields. Tenure's CRDs enforce them too, but upstream's CRDs and v1beta1 need this webhook."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from tenure import Problem, Review, to_json, validates
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate


def _fixed(obj: Metal3DataTemplate | Metal3DataClaim | Metal3Data) -> Mapping[str, object]:
    if isinstance(obj, Metal3DataTemplate):
        return {"metaData": obj.spec.meta_data, "networkData": obj.spec.network_data}
    if isinstance(obj, Metal3DataClaim):
        return {"template": obj.spec.template}
    return {"index": obj.index, "template": obj.spec.template, "claim": obj.spec.claim}


def _text(value: object) -> str:
    """Python takes `true` for `1`, but a bond parameter does not."""
    return json.dumps(to_json(value), sort_keys=True)


@validates(Metal3DataTemplate, Metal3DataClaim, Metal3Data)
async def keep_fixed_fields(review: Review[Any]) -> list[Problem]:
    if review.old is None or review.new is None:
        return []
    old, new = _fixed(review.old), _fixed(review.new)
    advice = "; roll out a new template" if isinstance(review.new, Metal3DataTemplate) else ""
    changed = [name for name in old if _text(old[name]) != _text(new[name])]
    return [Problem(f"spec.{name}", f"cannot be changed{advice}") for name in changed]
