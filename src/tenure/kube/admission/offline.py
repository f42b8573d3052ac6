"""Checking manifests against their models, without a cluster."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from tenure.kube.admission.edits import edit_problems
from tenure.kube.admission.rules import Rules, rules_of
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.base import Problem, from_json
from tenure.kube.model.resource import Kind, Meta, Ref
from tenure.kube.model.versions import api_versions, convert
from tenure.kube.schema.check import KEEP_UNKNOWN, UNKNOWN_FIELD, Node, check, without_nulls
from tenure.kube.schema.structural import older_schema, schema_of

_TEXT: Node = {"type": "string"}
_FLAG: Node = {"type": "boolean"}
_OWNER = ["apiVersion", "kind", "name", "uid"]
_METADATA: Node = {
    "type": "object",
    "properties": {
        **dict.fromkeys(["name", "generateName", "namespace", "uid", "resourceVersion", "selfLink"], _TEXT),
        **dict.fromkeys(["creationTimestamp", "deletionTimestamp"], _TEXT | {"format": "date-time"}),
        **dict.fromkeys(["generation", "deletionGracePeriodSeconds"], Node(type="integer")),
        **dict.fromkeys(["labels", "annotations"], Node(type="object", additionalProperties=_TEXT)),
        "finalizers": {"type": "array", "items": _TEXT},
        "managedFields": {"type": "array", "items": {KEEP_UNKNOWN: True}},
        "ownerReferences": {
            "type": "array",
            "items": {
                "type": "object",
                "required": _OWNER,
                "properties": dict.fromkeys(_OWNER, _TEXT)
                | {"controller": _FLAG, "blockOwnerDeletion": _FLAG},
            },
        },
    },
}
_HEADER: Node = {
    "type": "object",
    "required": ["apiVersion", "kind"],
    "properties": dict.fromkeys(["apiVersion", "kind"], _TEXT | {"minLength": 1}),
    KEEP_UNKNOWN: True,
}

_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_DNS_NAME = re.compile(rf"{_DNS_LABEL.pattern}(\.{_DNS_LABEL.pattern})*")
_WORD = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_WORD_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"


@dataclasses.dataclass(frozen=True)
class Finding:
    """A problem, and the document that has it. A warning does not make the document invalid."""

    source: str
    document: int
    line: int
    kind: str
    name: str
    field: str
    message: str
    warning: bool = False

    def __str__(self) -> str:
        label = "/".join(filter(None, (self.kind, self.name)))
        place = f"{self.source}:{self.line}: document {self.document}" + (f" ({label})" if label else "")
        return ": ".join(filter(None, (place, "warning" if self.warning else "", self.field, self.message)))


def validate(
    documents: Iterable[Document],
    kinds: Iterable[Kind],
    check_metadata: Callable[[Meta], Iterable[Problem]] = lambda meta: (),
) -> list[Finding]:
    """Every problem in the documents. A document whose kind is not among `kinds` gets a warning."""
    known = list(kinds)
    findings = []
    for document in documents:
        findings += [_finding(document, problem) for problem in _document_problems(document.body, known)]
        with contextlib.suppress(msgspec.ValidationError):  # The schema has reported that.
            meta = msgspec.convert(document.body.get("metadata"), Meta)
            findings += [_finding(document, problem) for problem in check_metadata(meta)]
    return findings


async def validate_edits(
    documents: Iterable[Document], previous: Iterable[Document], kinds: Iterable[Kind]
) -> list[Finding]:
    """What would be refused if the documents were applied over their previous versions.

    A manifest without a namespace can be applied in any, so it meets every other of its kind and name.
    """
    own = {(kind.group, kind.name): kind for kind in kinds if kind.origin == "own"}
    earlier, findings = defaultdict(list), []
    for document in previous:
        ref = _ref_of(document)
        earlier[ref._replace(namespace="")].append((ref.namespace, document.body))
        if not (ref.kind and ref.name):
            findings.append(_finding(document, Problem("", "not compared: it lacks a kind or a name", True)))
    for document in documents:
        ref = _ref_of(document)
        versions = earlier.get(ref._replace(namespace=""), []) if ref.name and ref[:2] in own else []
        same = [body for namespace, body in versions if namespace == ref.namespace]
        for old in same or [body for namespace, body in versions if not (namespace and ref.namespace)]:
            problems = await edit_problems(old, document.body, own[ref.group, ref.kind])
            findings += [_finding(document, problem) for problem in problems]
    return list(dict.fromkeys(findings))


def _finding(document: Document, problem: Problem) -> Finding:
    ref, place = _ref_of(document), (document.source, document.number, document.line)
    return Finding(*place, ref.kind, ref.name, *dataclasses.astuple(problem))


def _ref_of(document: Document) -> Ref:
    """A part that is missing, or is not text, is empty."""
    body = document.body
    metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    parts = body.get("apiVersion"), body.get("kind"), metadata.get("namespace"), metadata.get("name")
    api_version, kind, namespace, name = (part if isinstance(part, str) else "" for part in parts)
    return Ref(api_version.rpartition("/")[0], kind, namespace, name)


def validate_object(
    body: Mapping[str, Any], kind: Kind, *, lenient: bool = False, rules: Rules | None = None
) -> list[Problem]:
    """Checks the object against the schema and then, if it can be decoded, with `problems()`.

    If `lenient`, a field that the model lacks is only a warning.
    """
    schema = schema_of(kind)
    schema = {**schema, "properties": {**schema["properties"], "metadata": _METADATA}}
    if "status" in schema["properties"]:
        # The API server ignores the status of a manifest.
        body = {key: value for key, value in body.items() if key != "status"}
    body = {"metadata": {}, **without_nulls(schema, dict(body))}
    problems = [
        dataclasses.replace(problem, warning=lenient and problem.message.startswith(UNKNOWN_FIELD))
        for problem in check(schema, body, "")
    ]
    if isinstance(body["metadata"], dict):
        problems += _metadata_problems(body["metadata"], kind)
    try:
        obj = from_json(body, kind.model)
    except ValueError as error:
        message, _, path = str(error).partition(" - at `$.")
        return problems or [Problem(path.rstrip("`"), message)]
    faulty = {problem.field for problem in problems}
    try:
        return problems + [
            problem
            for problem in (rules or rules_of(kind)).defaulted(obj).problems()
            if problem.field not in faulty
        ]
    except Exception:
        # Rules may rely on the schema's limits, as they can on admission.
        if problems:
            return problems
        raise


def _document_problems(body: dict[str, Any], kinds: list[Kind]) -> list[Problem]:
    if problems := check(_HEADER, body, ""):
        return problems
    api_version, name = body["apiVersion"], body["kind"]
    in_group = [kind for kind in kinds if kind.group == api_version.rpartition("/")[0]]
    same = [kind for kind in in_group if kind.name == name]
    for kind in same:
        if kind.api_version == api_version:
            return validate_object(body, kind)
        if api_version in api_versions(kind):
            return _older_problems(body, kind)
    if same:
        wanted = " or ".join(sorted({version for kind in same for version in api_versions(kind)}))
        if any(kind.origin == "own" for kind in same):
            return [Problem("apiVersion", f"{name} is served as {wanted}, not {api_version}")]
        return [Problem("apiVersion", f"not checked: {name} is known only as {wanted}", warning=True)]
    if misspelt := [kind for kind in in_group if kind.name.lower() == name.lower()]:
        return [Problem("kind", f"must be spelled {misspelt[0].name}")]
    same_name = [kind for kind in kinds if kind.name == name]
    hint = f"; did you mean {same_name[0].api_version}?" if same_name else ""
    return [Problem("", f"not checked: {name} of {api_version} is not a known kind{hint}", warning=True)]


def _older_problems(body: dict[str, Any], kind: Kind) -> list[Problem]:
    [schema] = [older_schema(v) for v in kind.older if body["apiVersion"] == f"{kind.group}/{v.name}"]
    given = {key: value for key, value in body.items() if key not in ("metadata", "status")}
    if problems := check(schema, without_nulls(schema, given), ""):
        return problems
    try:
        problems = validate_object(convert(body, kind, kind.api_version), kind)
    except TenureError as error:
        return [Problem("", str(error))]
    # The field may have another name in the manifest.
    return [dataclasses.replace(p, message=f"{p.message} (read as {kind.version})") for p in problems]


def _metadata_problems(metadata: dict[str, Any], kind: Kind) -> Iterator[Problem]:
    name, namespace = metadata.get("name", ""), metadata.get("namespace")
    if name == "" and not metadata.get("generateName"):
        yield Problem("metadata.name", "is required")
    # Built-in kinds each have a rule of their own.
    elif name and isinstance(name, str) and kind.origin != "builtin" and not _is_dns_name(name):
        rule = "at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end"
        yield Problem("metadata.name", f"must be {rule}")
    named = kind.namespaced and namespace and isinstance(namespace, str)
    if named and (len(str(namespace)) > 63 or not _DNS_LABEL.fullmatch(str(namespace))):
        rule = "at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
        yield Problem("metadata.namespace", f"must be {rule}")
    for section in ("labels", "annotations"):
        entries = metadata.get(section)
        for key, value in entries.items() if isinstance(entries, dict) else ():
            path = f"metadata.{section}.{key}"
            prefix, slash, word = (key if section == "labels" else key.lower()).rpartition("/")
            if not _WORD.fullmatch(word) or (slash and not _is_dns_name(prefix)):
                yield Problem(path, f"the key must be an optional domain and '/', then {_WORD_RULE}")
            if section == "labels" and value and isinstance(value, str) and not _WORD.fullmatch(value):
                yield Problem(path, f"must be {_WORD_RULE}")


def _is_dns_name(name: str) -> bool:
    return len(name) <= 253 and _DNS_NAME.fullmatch(name) is not None
