"""The manual's recipe for rotating a credential, on a real PostgreSQL."""

import pytest

from tenure import explorer
from tenure.targets import load_module
from tests.docs.test_manual import files_of

PUBLISH = "    await ctx.owns(Secret(metadata=Meta(name=spec.secret), data=data))\n"
CREATE = "    for user in users:\n"
DATA = '    data = {"username": users[-1].encode(), "password": passwords[users[-1]]}\n'


def scenario_in(folder, edit=lambda text: text):
    for name, text in files_of("docs/write/rotation.md").items():
        (folder / name).write_text(edit(text))
    return load_module(str(folder / "logins_scenario.py")).scenario


def test_the_published_login_works_at_every_instant(tmp_path, explore):
    report = explore(scenario_in(tmp_path), faults=["crash-after", "error-500"], sample=2)
    assert (report.plans, report.not_fired) == (2, [])


@pytest.mark.exploration
def test_publishing_first_is_caught_although_every_settled_state_is_right(tmp_path, control_plane):
    scenario = scenario_in(
        tmp_path, lambda text: text.replace(DATA + PUBLISH, "").replace(CREATE, DATA + PUBLISH + CREATE)
    )
    [violation] = explorer.explore(scenario, control_plane=control_plane, sample=0).violations
    assert "shop_1 is published and does not exist, after POST secrets/shop" in str(violation)
