"""Writing reports."""

from __future__ import annotations

import json
from collections.abc import Mapping


def print_json(report: object) -> None:
    print(json.dumps(report, indent=2), flush=True)


def printable(text: str) -> str:
    """Escapes control characters, so that text from a file or an object cannot control the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def write_files(folder: str, files: Mapping[str, str]) -> None:
    """Fills a new or empty folder. Nothing is overwritten."""
    from pathlib import Path

    from tenure.kube.errors import TenureError

    try:
        if Path(folder).exists() and any(Path(folder).iterdir()):
            raise TenureError(f"{folder} exists and is not empty; choose another folder, or remove it")
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise TenureError(f"cannot write {error.filename}: {error.strerror}") from None
