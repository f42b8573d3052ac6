"""Reading manifests from files, and writing them so that they read back the same."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from tenure.kube.errors import TenureError
from tenure.kube.files.yaml_reader import Parsed, read_documents
from tenure.kube.files.yaml_scalars import resolve
from tenure.kube.model.base import to_json

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclasses.dataclass(frozen=True)
class Document:
    """One object of a manifest file.

    `number` counts the file's documents from 1 and skips empty ones. The items of a List share its number.
    """

    source: str
    number: int
    line: int
    body: dict[str, Any]


def read_manifests(paths: Iterable[str | Path]) -> list[Document]:
    """The objects in files, in the manifest files directly inside folders, and on standard input for `-`."""
    documents: list[Document] = []
    names = [str(path) for path in paths]
    for name in names:
        try:
            if name == "-":
                documents += parse_manifests(sys.stdin.buffer, "<stdin>") if sys.stdin else []
                continue
            for file in _files(Path(name)):
                with file.open("rb") as stream:
                    documents += parse_manifests(stream, str(file))
        except OSError as error:
            raise TenureError(f"cannot read {error.filename or name}: {error.strerror}") from error
    if names and not documents:
        # Empty input usually comes from a failed export or template, so it must not count as valid.
        raise TenureError(f"there are no objects in {', '.join(names)}")
    return documents


def parse_manifests(stream: BinaryIO, source: str) -> list[Document]:
    """The objects in a stream, which errors call `source`."""
    return list(_objects(source, read_documents(stream, source)))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        # Hidden files are editors' locks and macOS resource forks.
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and not file.is_dir()
    )
    if not files:
        raise TenureError(f"{path} has no .yaml, .yml or .json file; folders inside it are not read")
    return files


def _objects(source: str, documents: list[Parsed]) -> Iterator[Document]:
    for number, document in enumerate(documents, 1):
        for line, body in _flatten(document):
            if not isinstance(body, dict):
                found = "a list" if isinstance(body, list) else "a single value"
                raise TenureError(
                    f"{source}:{line}: expected an object with apiVersion and kind in document {number}, "
                    f"found {found}"
                )
            yield Document(source, number, line, body)


def _flatten(document: Parsed) -> Iterator[tuple[int, Any]]:
    line, body, item_lines = document
    if not _is_list(body):
        yield line, body
        return
    # The API server leaves the kind off the items of a typed list, such as a SecretList.
    item_kind = body["kind"].removesuffix("List")
    implied = {"apiVersion": body.get("apiVersion"), "kind": item_kind} if item_kind else {}
    for index, item in enumerate(body.get("items") or ()):
        if item is not None:
            whole = {**implied, **item} if isinstance(item, dict) else item
            yield from _flatten(Parsed(item_lines[index] if item_lines else line, whole))


def _is_list(body: Any) -> bool:
    if not isinstance(body, dict) or not isinstance(kind := body.get("kind"), str):
        return False
    # A custom kind may be called AllowList, so the name alone does not decide.
    has_items = kind == "List" or (kind.endswith("List") and "items" in body)
    return has_items and isinstance(body.get("items"), list | None)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if not isinstance(resolve(text), str) or any(mark in text for mark in "\x85\xa0\u2028\u2029"):
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_manifests(objects: Iterable[Mapping[str, Any]]) -> str:
    """The objects as YAML documents, each after a `---` so that outputs can be joined."""
    return yaml.dump_all(
        [to_json(obj) for obj in objects],
        Dumper=_Dumper,
        explicit_start=True,
        sort_keys=False,
        allow_unicode=True,
        width=110,
    )
