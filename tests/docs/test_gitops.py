"""The page on GitOps, with real Helm and kubectl."""

import os
import re
import sys

import pytest

from tenure.local import Child, conda_prefix
from tenure.local.binaries import find_binaries
from tests.docs.test_manual import files_of, follow

pytestmark = pytest.mark.tools


def test_the_data_outlasts_a_rename_a_rollback_and_a_deletion(tmp_path, monkeypatch):
    (tmp_path / "shares.py").write_text(files_of("README.md")["shares.py"])
    monkeypatch.chdir(tmp_path)
    dev = Child(
        [sys.executable, "-m", "tenure", "dev", "shares.py", "--keep-running"], log=tmp_path / "dev.log"
    )
    try:
        dev.wait_until(lambda: "KUBECONFIG=" in dev.output())
        programs = [conda_prefix("helm", ["kubernetes-helm 4.*"]) / "bin", find_binaries().kubectl.parent]
        monkeypatch.setenv("PATH", os.pathsep.join([*map(str, programs), os.environ["PATH"]]))
        monkeypatch.setenv("KUBECONFIG", re.search(r"KUBECONFIG=(\S+)", dev.output())[1])
        monkeypatch.setenv("HOME", str(tmp_path))
        printed = follow("docs/operate/gitops.md", tmp_path)
    finally:
        dev.stop(grace=60)
    unsafe, safe = printed.split("not safe")
    assert "DeletionProtected" in unsafe and "+ create" in unsafe
    assert "it passes to default/pictures" in safe and "0 to create" in safe and "0 to delete" in safe
    assert safe.count("holiday") == 3 and len(list(tmp_path.glob("shares/*"))) == 1
