import hashlib
import io
import json
import re
import socket
import subprocess
import sys
import tarfile

import pytest

from tenure.kube.errors import TenureError
from tenure.local import Child, conda_prefix
from tenure.local.binaries import find_binaries
from tenure.testing import eventually

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


def publish(channel, name, version, programs):
    """Adds a real conda package of shell scripts to a channel on disk."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "noarch"}
    scripts = {f"bin/{program}": f"#!/bin/sh\necho {program}\n" for program in programs}
    files = {"info/index.json": json.dumps(index), "info/files": "\n".join(scripts), **scripts}
    archive = channel / "noarch" / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    repodata = json.loads((channel / "noarch/repodata.json").read_text())
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    repodata["packages"][archive.name] = {**index, "sha256": digest, "size": archive.stat().st_size}
    (channel / "noarch/repodata.json").write_text(json.dumps(repodata))
    return archive


def supply(folder, *programs):
    folder.mkdir()
    for program in programs:
        (folder / program).touch(0o755)
    return folder


@pytest.fixture(autouse=True)
def channel(tmp_path, monkeypatch):
    folder = tmp_path / "channel"
    (folder / "noarch").mkdir(parents=True)
    (folder / "noarch/repodata.json").write_text('{"packages": {}}')
    monkeypatch.setenv("TENURE_CONDA_CHANNEL", folder.as_uri())
    monkeypatch.setenv("TENURE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    return folder


@pytest.mark.parametrize(("terminal", "progress"), [("0", "downloading hello"), ("1", "Downloading .*bytes")])
def test_a_package_is_downloaded_once_with_progress_and_then_needs_no_network(
    channel, tmp_path, monkeypatch, capsys, terminal, progress
):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    publish(channel, "hello", "1.0", ["hello"])
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
    with Child(command, log=tmp_path / "log", cwd=tmp_path) as server:
        address = eventually(lambda: re.search(r"http://[\d.:]+/", server.output()))[0]
        monkeypatch.setenv("TENURE_CONDA_CHANNEL", address + channel.name)
        prefix = conda_prefix("hello", ["hello 1.*"])
    assert subprocess.check_output([prefix / "bin/hello"]) == b"hello\n"
    assert re.search(progress, capsys.readouterr().err)
    assert conda_prefix("hello", ["hello 1.*"]) == prefix
    assert capsys.readouterr().err == ""


def test_processes_that_start_together_install_once(channel):
    publish(channel, "hello", "1.0", ["hello"])
    script = "from tenure.local import *; print((conda_prefix('hello', ['hello']) / 'bin/hello').exists())"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(3)]
    output = "".join(racer.communicate(timeout=120)[0] for racer in racers)
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    assert (output.count("Installing"), output.count("True")) == (1, 3)


def test_a_failed_install_is_not_mistaken_for_a_finished_one(channel):
    publish(channel, "hello", "1.0", ["hello"])
    publish(channel, "world", "1.0", ["world"]).write_text("cut short")
    with pytest.raises(TenureError, match="cannot install both"):
        conda_prefix("both", ["hello", "world"])
    publish(channel, "world", "1.0", ["world"])
    prefix = conda_prefix("both", ["hello", "world"])
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == ["hello", "world"]


def test_a_platform_without_a_build_is_told_how_to_supply_the_binaries():
    with pytest.raises(TenureError, match=r"(?s)no build of kubernetes.*put etcd, .*KUBEBUILDER_ASSETS"):
        find_binaries()


def test_being_offline_is_explained(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TENURE_CONDA_CHANNEL", f"http://127.0.0.1:{closed.getsockname()[1]}/channel")
        with pytest.raises(TenureError, match=r"cannot download hello .*check the network"):
            conda_prefix("hello", ["hello"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(TenureError, match=r"pip install 'tenure\[local\]'"):
        find_binaries()


def test_a_cache_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(TenureError, match="set TENURE_CACHE_DIR"):
        conda_prefix("hello", ["hello"])


def test_assets_win_over_path_and_nothing_is_downloaded(tmp_path, monkeypatch):
    supply(tmp_path / "path", *PROGRAMS)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "etcd", "kube-apiserver")))
    assert [path.parent.name for path in find_binaries()] == ["assets", "assets", "path", "path"]
    assert not (tmp_path / "cache").exists()


def test_the_download_fills_in_for_assets_and_passes_over_a_stray_kubectl(channel, tmp_path, monkeypatch):
    publish(channel, "etcd", "3.5.0", PROGRAMS[:1])
    publish(channel, "kubernetes-server", "1.34.0", PROGRAMS[1:3])
    publish(channel, "kubernetes-client", "1.34.0", PROGRAMS[3:])
    supply(tmp_path / "path", "kubectl")
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "etcd", "kube-apiserver")))
    assert [path.parent.name for path in find_binaries()] == ["assets", "assets", "bin", "bin"]


def test_a_misspelled_assets_folder_is_not_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "absent"))
    with pytest.raises(TenureError, match="absent, which is not a folder"):
        find_binaries()
