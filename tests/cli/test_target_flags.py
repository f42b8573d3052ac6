import json

import pytest
import typer

from tenure.cli.app import app
from tenure.cli.target_flags import chosen_options
from tests.support.command import tenure

TARGET = '''
import json, sys, urllib.request
import typer
from tenure.cli.app import app
from tenure import ConfigMap, Model, Setup, TenureError, controller, replace, to_json

class Options(Model):
    zone: str = "a"
    """Where things go."""
    copies: int = 1
    strict: bool = True
    tags: tuple[str, ...] = ()

    def __post_init__(self):
        if self.copies < 1:
            raise ValueError("--copies must be at least 1")

def build(options):
    @controller(ConfigMap, name="maps")
    async def maps(obj, ctx): ...
    return [maps]

async def check(options):
    if options.zone.startswith("http"):
        raise TenureError(f"the provider answers {urllib.request.urlopen(options.zone).status}")
    raise TenureError(json.dumps(to_json(options)))

def local(options, serve):
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1"]
    return replace(options, zone=serve("a provider", lambda port: [*command, str(port)]))

setup = Setup(Options, build, check=check, local=local, aliases={"--threads": "--workers"})
'''


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flagged.py").write_text(TARGET)
    return "flagged.py"


def test_flags_beat_variables_and_mix_with_the_commands_own(target, monkeypatch):
    monkeypatch.setenv("TENURE_ZONE", "ignored")
    monkeypatch.setenv("TENURE_COPIES", "3")
    flags = ["--zone", "b", "--threads", "2", "--strict=false", "--tags=x,y", "-n", "one", "--tags", "z"]
    result = tenure("run", "--log-level", "error", target, *flags)
    chosen = json.loads(result.stderr.removeprefix("error: "))
    assert chosen == {"zone": "b", "copies": 3, "strict": False, "tags": ["x", "y", "z"]}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--copies", "many"], "Invalid value for '--copies'"),
        (["--strict=maybe"], "'maybe' is not true or false"),
        (["--copies=0"], "--copies must be at least 1"),
        (["--zone"], "--zone: it needs a value"),
        (["--zoen", "b"], "--zoen"),
        (["--threads=0"], "--workers"),
    ],
)
def test_a_wrong_flag_is_named_as_wrong_usage(target, flags, complaint):
    result = tenure("run", target, *flags)
    assert result.returncode == 2
    assert complaint in result.stderr


def test_help_lists_the_flags_of_the_target(target):
    assert "--zone TEXT Where things go. [env var: TENURE_ZONE; default: a]" in " ".join(
        tenure("run", target, "--help").stdout.split()
    )


def test_dev_starts_the_local_provider_and_leads_the_target_to_it(target):
    assert "the provider answers 200" in tenure("dev", target).stderr


@pytest.mark.parametrize(("flags", "elects"), [([], True), (["--leader-elect=false"], False)])
def test_switch_that_is_given_as_false_wins_over_its_variable(target, monkeypatch, flags, elects):
    monkeypatch.setenv("TENURE_LEADER_ELECT", "true")
    run = typer.main.get_command(app).get_command(None, "run")
    assert run.make_context("run", [target, *flags]).params["leader_elect"] is elects


@pytest.mark.parametrize(
    ("flags", "variables", "differing"),
    [
        ([], {"TENURE_TAGS": "a=b c, d", "TENURE_STRICT": "0"}, {"tags": ("a=b c", "d"), "strict": False}),
        (["--strict", "--tags=", "--zone="], {"TENURE_TAGS": "a", "TENURE_STRICT": "false"}, {"zone": ""}),
        (["--copies=2", "--copies", "3", "--zone", "--strict"], {}, {"copies": 3, "zone": "--strict"}),
    ],
)
def test_values_arrive_as_they_were_written(target, monkeypatch, flags, variables, differing):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    ctx = typer.main.get_command(app).get_command(None, "run").make_context("run", [target, *flags])
    [(setup, options)] = chosen_options(ctx, [target]).items()
    assert options == setup.options(**differing)
