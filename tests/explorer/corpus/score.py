"""Prints the explorer's score. Arguments choose mistakes or unplanted programs by name."""

import argparse
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tenure import TenureError
from tenure.explorer import explore
from tenure.local import ControlPlane
from tests.explorer.corpus.incidents import harm_from
from tests.explorer.corpus.mistakes import MISTAKES
from tests.explorer.corpus.programs import PROGRAMS
from tests.explorer.corpus.scoring import first_violation

PLANTED = {mistake.name: mistake for mistake in MISTAKES}
UNPLANTED = {program.name: program for program in PROGRAMS}


def score_mistake(mistake, plane, folder):
    built = mistake.program.planted(folder, mistake.edits)
    harm = harm_from(mistake.incident, built, plane, folder)
    violation = first_violation(built.scenario, plane, mistake.likely)
    found = f"{violation.invariant} in {violation.plan}" if violation else "MISSED"
    shown = harm if harm == mistake.harm else f"{harm}, NOT {mistake.harm}"
    print(f"{mistake.name}: {mistake.incident.__name__} -> {shown}; explorer: {found}", flush=True)
    return harm == mistake.harm and violation is not None


def score_program(program, plane, folder):
    built = program.planted(folder)
    incidents = dict.fromkeys(mistake.incident for mistake in MISTAKES if mistake.program is program)
    harms = {incident.__name__: harm_from(incident, built, plane, folder) for incident in incidents}
    harms = {name: harm for name, harm in harms.items() if harm}
    report = explore(built.scenario, control_plane=plane)
    print(
        *report.violations,
        f"unplanted {program.name}: harm: {harms or 'none'}; {report.summary}",
        sep="\n",
        flush=True,
    )
    return not (harms or report.violations)


def score_all(names):
    passed = []
    with ControlPlane() as plane, tempfile.TemporaryDirectory() as folders:
        for name in names:
            score, what = (
                (score_mistake, PLANTED[name]) if name in PLANTED else (score_program, UNPLANTED[name])
            )
            try:
                passed += [name] * score(what, plane, Path(folders) / f"with-{name}")
            except TenureError as error:
                print(f"{name}: ERROR: {error}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--workers", type=int, default=3, help="each has a control plane, and mostly waits")
    arguments = parser.parse_args()
    names = arguments.names or [*UNPLANTED, *PLANTED]
    if unknown := set(names) - PLANTED.keys() - UNPLANTED.keys():
        parser.error(f"there is no mistake or program {min(unknown)}")
    workers = min(arguments.workers, len(names))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        shares = pool.map(score_all, [names[start::workers] for start in range(workers)])
        passed = {name for share in shares for name in share}
    for title, among in (
        ("mistakes that do harm and are caught", PLANTED),
        ("programs found sound", UNPLANTED),
    ):
        print(f"{title}: {len(passed & among.keys())} of {len(among.keys() & names)}")
    return passed != set(names)


if __name__ == "__main__":
    sys.exit(main())
