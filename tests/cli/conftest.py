from pathlib import Path

import pytest

from tenure.kube.files.manifests import dump_manifests


@pytest.fixture(autouse=True)
def _in_the_repository(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])


@pytest.fixture
def manifest(tmp_path):
    """Writes objects to a file, and gives its name."""

    def write(*objects):
        (tmp_path / "in.yaml").write_text(dump_manifests(objects))
        return str(tmp_path / "in.yaml")

    return write
