"""What the explorer makes of a program, with a mistake in it or without."""

import contextlib

from tenure.explorer.exploration import Exploration
from tenure.explorer.faults.choice import Choice
from tenure.explorer.faults.plans import plan_id


class Narrowed(Exploration):
    """Those of the default plans whose ID has `likely` in it."""

    likely = ""

    def _plans(self, clean):
        plans = [] if clean.findings else super()._plans(clean).plans
        return Choice([plan for plan in plans if self.likely in plan_id(plan)], spares=[])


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
