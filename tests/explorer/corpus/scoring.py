"""What the explorer makes of a program, with a mistake in it or without."""

import contextlib

from tenure.explorer.exploration import Exploration
from tenure.explorer.faults.plans import plan_id


class Narrowed(Exploration):
    """Those of the default plans whose ID has `likely` in it."""

    likely = ""

    def _plans(self, clean):
        if clean.findings:
            return []
        return [plan for plan in super()._plans(clean) if self.likely in plan_id(plan)]


class Caught(Exception):
    pass


def first_violation(scenario, plane, likely):
    """A violation that the default exploration reports, or None. The likely plans are tried first."""
    for part in likely, "":
        exploration = Narrowed(scenario)
        exploration.likely, outcome = part, exploration.outcome

        def stop_if_caught(*_, outcome=outcome):
            if outcome.violations():
                raise Caught

        with contextlib.suppress(Caught):
            exploration.run(plane, stop_if_caught)
        if violations := outcome.report().violations:
            return violations[0]
    return None
