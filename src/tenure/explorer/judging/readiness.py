"""How an object of an unknown kind says that its controller is done with it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tenure.explorer.scenario import Object

_GOOD_CONDITION = re.compile(r"(?<!Not)(Ready|Synced|Available|Reconciled)$")
_GOOD_PHASE = re.compile(r"ready|running|active|available|bound|provisioned|succeeded", re.IGNORECASE)


def signs_of(obj: Object) -> dict[str, bool]:
    """Each way in which the status speaks of readiness, and whether it says yes."""
    status = _status_of(obj)
    generation = obj["metadata"].get("generation")
    signs = {
        type: c.get("status") == "True" and c.get("observedGeneration", generation) == generation
        for type, c in _conditions_of(obj).items()
        if _GOOD_CONDITION.search(type)
    }
    signs |= {"status.ready": status["ready"] is True} if "ready" in status else {}
    phases = (field for field in ("phase", "state") if isinstance(status.get(field), str))
    return signs | {f"status.{field}": bool(_GOOD_PHASE.fullmatch(status[field])) for field in phases}


class SettledLike:
    """Tests whether an object is ready as the model is. If the model is not, its status fields stand in."""

    def __init__(self, model: Object) -> None:
        self.signs = [name for name, yes in signs_of(model).items() if yes]
        # Beside readiness, fields are no measure: some come only with the reply to a create.
        self.fields = [] if self.signs else list(_status_of(model))
        self._model = model

    def __call__(self, obj: Object) -> bool:
        return not any(self.shortfalls(obj))

    def shortfalls(self, obj: Object) -> Iterator[str]:
        status, signs = _status_of(obj), signs_of(obj)
        for name in (name for name in self.signs if not signs.get(name)):
            if name in _conditions_of(self._model):
                yield condition_shortfall(obj, name)
            else:
                field = name.removeprefix("status.")
                yield f"{name} is {status.get(field, 'missing')}, wanted {self._model['status'][field]}"
        yield from (f"status.{field} is missing" for field in self.fields if field not in status)


def condition_shortfall(obj: Object, type: str) -> str:
    condition = _conditions_of(obj).get(type, {})
    if condition.get("status") != "True":
        return f"the condition {type} is {condition.get('status', 'missing')}, wanted True"
    seen, wanted = condition.get("observedGeneration"), obj["metadata"].get("generation")
    return f"the condition {type} is of generation {seen}, wanted {wanted}"


def _status_of(obj: Object) -> Mapping[str, Any]:
    status = obj.get("status")
    return status if isinstance(status, Mapping) else {}


def _conditions_of(obj: Object) -> dict[str, Mapping[str, Any]]:
    return {str(c.get("type")): c for c in _status_of(obj).get("conditions") or () if isinstance(c, Mapping)}
