"""Where a new project gets Tenure from. The bare name would fetch whatever the package index has under it."""

from __future__ import annotations

import base64
import hashlib
import json
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlencode

_PACKAGE = Path(__file__).parents[1]
_WHEEL = "Wheel-Version: 1.0\nGenerator: tenure\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def remote_origin() -> str | None:
    """The URL of exactly this Tenure, if another machine can reach it."""
    return origin_in(distribution("tenure").read_text("direct_url.json"))


def origin_in(record: str | None) -> str | None:
    """The installer's record has the format of PEP 610, which leaves credentials out."""
    found = json.loads(record or "{}")
    url: str = found.get("url", "file:")
    if url.startswith("file:"):
        return None
    if vcs := found.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    digest = found.get("archive_info", {}).get("hashes", {}).get("sha256")
    details = {"sha256": digest, "subdirectory": found.get("subdirectory")}
    fragment = urlencode({key: value for key, value in details.items() if value}, safe="/")
    return f"{url}#{fragment}" if fragment else url


def wheel_name() -> str:
    return f"tenure-{distribution('tenure').version}-py3-none-any.whl"


def write_wheel(path: Path) -> None:
    """Packs the running Tenure. What it was installed from may have changed or gone since."""
    installed = distribution("tenure")
    info = f"tenure-{installed.version}.dist-info"
    sources = (file for file in sorted(_PACKAGE.rglob("*")) if file.is_file() and file.suffix != ".pyc")
    files = {file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes() for file in sources}
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
