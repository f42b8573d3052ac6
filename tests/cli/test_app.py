import os
from importlib.metadata import version

import pytest
import typer

from tenure.cli.app import app
from tests.support.command import tenure


def test_the_version_is_the_packages():
    assert tenure("--version").stdout == f"tenure {version('tenure')}\n"


def test_help_imports_nothing_heavy():
    result = tenure("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "validate" in result.stdout
    assert "typer" in imported
    heavy = {"aiohttp", "asyncio", "cryptography", "msgspec", "rich", "structlog", "yaml", "tenure.api"}
    assert not imported & heavy


def test_every_flag_has_a_variable():
    commands = typer.main.get_command(app).commands.values()
    flags = [param for command in commands for param in command.params if param.param_type_name == "option"]
    assert len(flags) > 15
    assert [flag.opts for flag in flags if not str(flag.envvar).startswith("TENURE_")] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["run", "ipam", "--namespace", "a,b"],
        ["run", "ipam", "--metrics-bind-address", "8080"],
        ["dev", "--timeout", "nan"],
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    result = tenure(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage: tenure" in result.stderr
