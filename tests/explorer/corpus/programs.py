"""The working programs, each with its scenario, and how an edit to its source is planted."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tenure.explorer import Apply, Command, Controllers, LastEdit, Scenario
from tenure.scaffold import write_project
from tenure.targets import load_module

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
EXAMPLE = ROOT / "examples/explore"
CRD = EXAMPLE / "config/crd"
LOGIN = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"token": "t"}}
# The manual's recipe leaves these out too. They find real faults in any program that has no ledger.
NEED_A_LEDGER = ["late", "stale-read", "replaced", "copied", "cloned", "crd-deleted"]


class Built(NamedTuple):
    scenario: Scenario
    command: list[str]
    """Runs it without the explorer, given `$provider` and `$namespace`."""
    manifests: list[dict]
    """What to apply. The object is the last."""
    crds: list


class Program(NamedTuple):
    name: str
    write: Callable[[Path], Path]
    """Puts the source into a new folder, and returns the file to edit."""
    build: Callable[[Path], Built]

    def edited(self, folder, edits=()):
        file = self.write(folder)
        text = file.read_text()
        for old, new in edits:
            assert text.count(old) == 1, f"{file.name} has {text.count(old)} times: {old}"
            text = text.replace(old, new)
        file.write_text(text)
        return file

    def planted(self, folder, edits=()):
        return self.build(self.edited(folder, edits))


def example(name):
    return load_module(str(EXAMPLE / f"{name}.py"))


def copy_of(source):
    def write(folder):
        folder.mkdir()
        # Modules are known by their names, and one process loads many of these.
        return Path(shutil.copy(source, folder / f"{folder.name.replace('-', '_')}.py"))

    return write


def tenure_run(target, option):
    quiet = ["--metrics-bind-address=0", "--health-probe-bind-address=0", "--namespace=$namespace"]
    return [
        sys.executable,
        "-m",
        "tenure",
        "run",
        str(target),
        f"{option}=$provider",
        "--time-scale=0.05",
        *quiet,
    ]


def on_widgets(subject, command, steps=None, **options):
    steps = steps or example("widget_steps").STEPS
    scenario = Scenario(
        subject=subject, crds=[CRD], provider=example("widget_store").store, steps=steps, **options
    )
    return Built(scenario, command, [step.manifests for step in steps if isinstance(step, Apply)], [CRD])


def write_scaffold(folder):
    return next(path for path in write_project(folder) if path.name == "driver.py")


def build_scaffold(driver):
    project, package = driver.parents[1], driver.parent.name
    sys.path.append(str(project))
    file = shutil.copy(project / "tests/scenario.py", project / f"tests/{package}_scenario.py")
    bucket = {
        "apiVersion": f"{project.name}.example.com/v1",
        "kind": "Bucket",
        "metadata": {"name": "a"},
        "spec": {"gigabytes": 1},
    }
    return Built(load_module(str(file)).scenario, tenure_run(package, "--provider-url"), [bucket], [package])


def build_tenure(file):
    return on_widgets(Controllers(file, store="$provider"), tenure_run(file, "--store"))


def build_mirrored(file):
    apply, ready, *_ = example("widget_steps").STEPS
    steps = [Apply(LOGIN), apply, ready, LastEdit("Widget", "a", {"spec": {"policy": "retain"}}, retains=2)]
    return on_widgets(Controllers(file, store="$provider"), tenure_run(file, "--store"), steps)


def without_a_ledger(command, explored, staged):
    subject = Command(*command, *explored, env={"STORE": "$provider"})
    return on_widgets(subject, [*command, *staged], without=NEED_A_LEDGER, longest_requeue=0)


def build_kopf(file):
    command = [sys.executable, "-m", "kopf", "run", "--standalone", str(file)]
    return without_a_ledger(command, ["--all-namespaces"], ["--namespace=$namespace"])


def write_go(folder):
    return shutil.copytree(ROOT / "benchmarks/widgets/controller-runtime", folder) / "main.go"


def build_go(file):
    subprocess.run(["go", "build", "-C", file.parent, "-o", "manager"], check=True)
    return without_a_ledger([str(file.with_name("manager"))], [], [])


SCAFFOLD = Program("scaffold", write_scaffold, build_scaffold)
TENURE = Program("tenure", copy_of(EXAMPLE / "tenure_operator.py"), build_tenure)
MIRRORED = Program("mirrored", copy_of(HERE / "mirrored.py"), build_mirrored)
KOPF = Program("kopf", copy_of(HERE / "careful_kopf.py"), build_kopf)
GO = Program("go", write_go, build_go)
PROGRAMS = [SCAFFOLD, TENURE, MIRRORED, KOPF, GO]
