"""A sample of the planted mistakes. `make explore` scores them all."""

import ast
import dataclasses

import pytest

from tests.explorer.corpus.incidents import harm_from
from tests.explorer.corpus.mistakes import MISTAKES
from tests.explorer.corpus.programs import GO
from tests.explorer.corpus.scoring import first_violation

SAMPLE = ["error-is-absence", "create-retries", "policy-from-the-status"]


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.name)
def test_mistake_can_still_be_planted_in_its_program(mistake, tmp_path):
    plain = mistake.program.edited(tmp_path / "plain").read_text()
    planted = mistake.program.edited(tmp_path / "planted", mistake.edits).read_text()
    assert planted != plain
    assert mistake.program is GO or ast.parse(planted)


@pytest.mark.exploration
@pytest.mark.parametrize("name", SAMPLE)
def test_mistake_does_harm_and_is_caught(name, control_plane, tmp_path):
    [mistake] = [mistake for mistake in MISTAKES if mistake.name == name]
    built = mistake.program.planted(tmp_path / name, mistake.edits)
    assert harm_from(mistake.incident, built, control_plane, tmp_path / name) == mistake.harm
    violation = first_violation(
        dataclasses.replace(built.scenario, patience=3), control_plane, mistake.likely
    )
    assert violation.invariant == mistake.harm and mistake.likely in violation.plan
