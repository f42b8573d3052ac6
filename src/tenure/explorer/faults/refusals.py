"""Writes that the provider refuses even without a fault. Plans then prove little about what follows them."""

from __future__ import annotations

from tenure.explorer.faults.plans import Recording


def refusals(run: Recording) -> list[str]:
    """The writes that never succeeded. To delete what has gone already is no failure."""
    writes = [call for call in run.calls if call.provider and call.mutates and not call.deleting]
    accepted = {call.label for call in writes if not call.refusal}
    refused = {call.label: call for call in writes if call.label not in accepted}
    return [
        f"the provider refused {call.text.removeprefix('provider: ')} with {call.refusal}"
        for call in refused.values()
    ]
