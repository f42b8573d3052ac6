import contextlib
import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tenure.scaffold import write_project
from tenure.testing import eventually
from tests.support.command import TENURE, tenure
from tests.support.gadgets import gadget
from tests.support.processes import descendants, survivors

WORKSHOP = "tests.support.workshop"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """However a test ends the command, its temporary folder must be left empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    eventually(lambda: not list(folder.iterdir()))


class Terminal:
    """`tenure dev` on a pseudo-terminal."""

    def __init__(self, *arguments, cwd=None):
        self._screen, theirs = pty.openpty()
        self._output = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = os.environ | {"TERM": "xterm", "COLUMNS": "200", "LINES": "100"}
        command = [*TENURE, "dev", *arguments]
        self.process = subprocess.Popen(command, env=env, cwd=cwd, process_group=0, **streams)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def text(self):
        with contextlib.suppress(OSError):  # Linux's way to say that the other side has closed.
            while select.select([self._screen], [], [], 0)[0] and (more := os.read(self._screen, 65536)):
                self._output += more
        return re.sub(r"\x1b\[[\d;?]*\w|\r", "", self._output.decode(errors="replace"))

    def clear(self):
        self.text()
        self._output = b""

    def type(self, line):
        os.write(self._screen, f"{line}\n".encode())

    def shows(self, pattern):
        def found():
            match = re.search(pattern, self.text())
            assert match, self.text()
            return match

        return eventually(found, timeout=180)

    def ends(self):
        eventually(lambda: self.text() and self.process.poll() is not None)
        assert "Traceback" not in self.text()
        return self.process.returncode


def test_without_a_terminal_it_finds_the_target_prints_the_settled_result_and_ends():
    result = tenure("dev", "-f", "examples/quickstart", stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    assert re.search(r"^default +node-a +192\.0\.2\.1\d +lan ", result.stdout, re.MULTILINE)
    assert re.search(r"\nSettled: \d+ objects\n$", result.stdout)
    assert "\x1b" not in result.stdout + result.stderr


def test_a_v1beta1_claim_is_served_from_a_file_and_through_kubectl(manifest, tmp_path):
    def claim(name):
        pool = {"apiGroup": "ipam.cluster.x-k8s.io", "kind": "InClusterIPPool", "name": "lan"}
        header = {"apiVersion": "ipam.cluster.x-k8s.io/v1beta1", "kind": "IPAddressClaim"}
        return header | {"metadata": {"name": name}, "spec": {"poolRef": pool}}

    with Terminal("-f", "examples/quickstart/1-pools.yaml", "-f", manifest(claim("filed"))) as terminal:
        terminal.shows(r"default +filed +192\.0\.2\.")
        hint = terminal.shows(r"export KUBECONFIG=.*\n *alias kubectl=.*\n")[0]
        script = f"{hint}kubectl --cache-dir {tmp_path} create -f -"
        subprocess.run(["sh", "-ec", script], input=json.dumps(claim("typed")), text=True, check=True)
        terminal.shows(r"default +typed +192\.0\.2\.")


def test_what_never_settles_is_named_with_its_reason(manifest):
    file = manifest(gadget("stuck", {"namespace": "made-for-us"}, serial="waiting"))
    result = tenure("dev", WORKSHOP, "-f", file, "--timeout=3", "-o", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["settled"]) == (1, False)
    assert list(report["unready"]) == ["Gadget made-for-us/stuck"]


def test_an_invalid_manifest_is_refused_before_anything_starts(manifest):
    result = tenure("dev", WORKSHOP, "-f", file := manifest(gadget(size=101)))
    assert result.returncode == 1
    assert result.stderr == f"error: {file}:2: document 1 (Gadget/a): spec.size: must be at most 100\n"


def test_a_manifest_that_only_the_server_refuses_is_named_too(manifest):
    result = tenure("dev", WORKSHOP, "-f", file := manifest(gadget(), gadget("b", weights={"w": 13})))
    assert result.returncode == 1
    assert re.match(f"error: {file}:9: document 2: .*is unlucky", result.stderr.splitlines()[-1])


def test_on_a_terminal_its_hint_works_the_table_follows_kubectl_and_ctrl_c_leaves_nothing(manifest, tmp_path):
    with Terminal(WORKSHOP, "-f", manifest(gadget(size=7))) as terminal:
        terminal.shows(r"default +a +7 (?s:.*)Settled: 2 objects")
        hint = terminal.shows(r"export KUBECONFIG=.*\n *alias kubectl=.*\n")[0]
        change = shlex.quote('{"spec": {"size": 42, "serial": "waiting"}}')
        script = f"{hint}kubectl --cache-dir {tmp_path} patch gadget a --type merge -p {change}"
        subprocess.run(["sh", "-ec", script], check=True)
        terminal.shows(r"default +a +42 (?s:.*)Gadget default/a: NoParts: the parts have not come")
        family = descendants(terminal.process.pid)
        assert api_server_of(terminal) in family
        os.killpg(terminal.process.pid, signal.SIGINT)
        assert terminal.ends() == 0
        eventually(lambda: not survivors(family))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_saving_reloads_code_crds_and_manifests_and_a_breakpoint_stops_time(tmp_path):
    write_project(project := tmp_path / "depot")
    code, driver, models = (project / f"depot/{name}.py" for name in ("controller", "driver", "models"))
    sample = project / "manifests/sample.yaml"
    edit(driver, "    stateful = True", "    stateful = True\n    timeout = 3")
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: hunter2}}"
    (project / "manifests/secret.yaml").write_text(secret)
    with Terminal(cwd=project) as terminal:
        id = terminal.shows(r"default +photos +(bucket-\w+) +True")[1]
        terminal.shows(r"default +login +Opaque (?s:.*)Settled: 2 objects")

        edit(code, "    return BucketStatus(", "    return return BucketStatus(")
        terminal.shows(r"controller.py:\d+: invalid syntax\nThe last version that worked is still running")
        edit(code, "return return BucketStatus(", "return BucketStatus(size=found['size'], ")
        edit(models, '    id: str = ""', '    size: int = 0\n    id: str = ""')
        edit(models, "columns=[", 'columns=[Column("Size", ".status.size", "integer"), ')
        edit(sample, "gigabytes: 10", "gigabytes: 25")
        terminal.shows(rf"Reloaded(?s:.*)default +photos +25 +{id} +True")

        same = 'older=[__import__("tenure").Version("v1", up=dict, down=dict)], '
        edit(models, 'example.com/v1", ', f'example.com/v2", {same}')
        hint = terminal.shows(r"export KUBECONFIG=.*\n *alias kubectl=.*\n")[0]
        get = f"{hint}kubectl --cache-dir {tmp_path} get crd -o 'jsonpath={{..storedVersions}}'"
        eventually(lambda: subprocess.check_output(["sh", "-ec", get], text=True) == '["v2"]')
        edit(sample, "example.com/v1", "example.com/v2")
        edit(sample, "gigabytes: 25", "gigabytes: 26")
        edit(models, same, "")
        terminal.shows(rf"photos +26 +{id} +True")

        # Only the API server can refuse this.
        edit(models, "Schema(minimum=1)", "Schema(minimum=1), __import__('tenure').Rule('nonsense(', 'no')")
        terminal.shows("compilation failed(?s:.*)No controller is running")
        edit(driver, "        buckets = await", "        breakpoint()\n        buckets = await")
        edit(models, "nonsense(", "self > 0")
        terminal.shows(r"\(Pdb\) $")
        terminal.clear()
        terminal.type("import time, sys; sys.breakpointhook = lambda: None; time.sleep(4); print(at.id * 2)")
        terminal.shows(rf"{id}{id}\n\(Pdb\) $")
        assert "photos" not in terminal.text() and "blocking" not in terminal.text()
        terminal.type("continue")
        terminal.shows(rf"photos +26 +{id} +True(?s:.*)Settled")
        assert "no answer" not in terminal.text()

        family = descendants(terminal.process.pid)
        terminal.process.kill()
        eventually(lambda: not survivors(family))


def test_built_in_objects_are_listed_without_the_control_planes_or_a_secrets_contents(tmp_path):
    example = Path("examples/secret_copier")
    done = tenure(
        "dev", str(example / "secret_copier.py"), "-f", str(example / "registry.yaml"), "-o", "json"
    )
    objects = json.loads(done.stdout)["objects"]
    secrets = [obj for obj in objects if obj["kind"] == "Secret"]
    assert len(secrets) > 1 and not any("data" in secret for secret in secrets)
    assert "kube-system" not in {obj["metadata"]["name"] for obj in objects}


def api_server_of(terminal):
    def named():
        with contextlib.suppress(psutil.NoSuchProcess):
            return next((p for p in descendants(terminal.process.pid) if p.name() == "kube-apiserver"), None)

    return eventually(named, timeout=180)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda s: s.name)
def test_a_signal_while_it_starts_leaves_nothing(number):
    with Terminal(WORKSHOP) as terminal:
        api_server_of(terminal)
        family = descendants(terminal.process.pid)
        terminal.process.send_signal(number)
        assert terminal.ends() == (-number if number == signal.SIGKILL else 0)
        eventually(lambda: not survivors(family))


def test_the_death_of_the_api_server_is_explained_and_leaves_nothing():
    with Terminal(WORKSHOP) as terminal:
        terminal.shows("Settled")
        family = descendants(terminal.process.pid)
        api_server_of(terminal).kill()
        assert terminal.ends() == 1
        assert "error: kube-apiserver was ended by signal 9" in terminal.text()
        eventually(lambda: not survivors(family))
