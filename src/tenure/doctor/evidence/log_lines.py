"""Reading one line of a controller's log, and making it safe to quote.

Only the message and the error are taken from a structured line. Its other fields often hold whole objects
or settings, with their passwords.
"""

from __future__ import annotations

import json
import re
from typing import NamedTuple

LONGEST_QUOTE = 500
_LONGEST_READ = 16_000

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")
# Both `"key": "value"`, as in JSON, and `key="value"` or `key=value`, as in logfmt and klog.
_FIELD = re.compile(
    r'(?<![\w."\\])(?:"([\w.@]{1,40})": ?|([\w.]{1,40})=)(?:"((?:[^"\\]|\\.)*+)"?|([^\s"{\[,}]++))'
)
_KLOG = re.compile(r'([IWEF])\d{4} [\d:.]+ +\d+ \S+\] (?:"((?:[^"\\]|\\.)*+)")?')
# Where a line in plain text goes on with fields, or with the dump of an object.
_FIRST_FIELD = re.compile(r'\{|\s[\w.]{1,40}="')
_LEVEL_WORD = re.compile(r"\b(?:ERROR|FATAL|PANIC|CRITICAL|SEVERE|WARN|WARNING|INFO|DEBUG|TRACE)\b")
_BAD_LEVELS = ("e", "f", "p", "c", "s", "w")
_ERROR_WORD = re.compile(r"(?i)\b(?:error|failed|cannot|could not|unable|panic)\b|exception")

_SENSITIVE = (
    r"(?:pass(?:word|wd|phrase)?|pwd|token|secret|credentials?|(?:api|access|private|secret)[-_]?key)"
)
_VALUE = r"""(?:\\*"[^"]*+"?|'[^']*+'?|[^\s,;&]++)"""
_SECRETS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"-----BEGIN .*", "***"),
        (r"(://)[^/\s]*@", r"\1***@"),
        (r"""(://[^\s?"]{1,500}+\?)[^\s"]+""", r"\1***"),
        (r"\b(bearer|basic) +[\w.~+/=-]{8,}", r"\1 ***"),
        # In `cannot get secret: not found`, the colon only joins two errors.
        (rf"""(?!(?<= )(?:secret|credentials): )({_SENSITIVE}\\*["']? ?[:=] ?){_VALUE}""", r"\1***"),
        (rf"""((?:--[\w-]{{0,30}}{_SENSITIVE}|password(?= \\*["'])|identified by) ){_VALUE}""", r"\1***"),
        (r"\beyJ[\w.-]{20,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b", "***"),
        # Keys and tokens are long runs of letters and digits. Kubernetes' names have hyphens.
        (r"(?<![a-z0-9+_])(?=[a-z+_]*+[0-9])[a-z0-9+_]{32,}=*", "***"),
    )
]


class Line(NamedTuple):
    said: str
    """The message and the error. It is not yet safe to show."""
    is_error: bool
    kind: str
    """The kind that was being reconciled, if the line says so."""


def parse(line: str) -> Line:
    """Understands JSON, logfmt, klog and zap's console format. Any other line is taken whole."""
    line = _COLOUR.sub("", line[:_LONGEST_READ])
    fields: dict[str, str] = {}
    for json_key, key, quoted, bare in _FIELD.findall(line):
        fields.setdefault((json_key or key).lower().lstrip("@"), _unescaped(quoted) or bare)

    def first(*keys: str) -> str:
        return next((fields[key] for key in keys if fields.get(key) not in (None, "", "null", "<nil>")), "")

    level, message = first("level", "severity", "levelname"), first("msg", "message")
    error = first("error", "err")
    if klog := _KLOG.match(line):
        level, message = klog[1], _unescaped(klog[2] or "") or _before_fields(line[klog.end() :])
    elif line.startswith("{"):
        message = message or "(a line without a message)"
    elif not (level and message):
        message = _before_fields(line)
        if word := _LEVEL_WORD.search(message):
            level, message = word[0], message[word.start() :]
    is_error = level.lower().startswith(_BAD_LEVELS) if level else bool(_ERROR_WORD.search(message))
    said = f"{message}: {error}" if error not in message else message
    return Line(said, is_error or bool(error), first("controllerkind"))


def quotable(said: str) -> str:
    """One line of printable text, of bounded length, without anything that looks like a credential."""
    said = " ".join("".join(char if char.isprintable() else " " for char in said[:_LONGEST_READ]).split())
    for pattern, replacement in _SECRETS:
        said = pattern.sub(replacement, said)
    if len(said) <= LONGEST_QUOTE:
        return said
    # A chain of errors ends with its cause.
    half = (LONGEST_QUOTE - len(" ... ")) // 2
    return f"{said[:half]} ... {said[-half:]}"


def _before_fields(line: str) -> str:
    return _FIRST_FIELD.split(line, maxsplit=1)[0].rstrip()


def _unescaped(quoted: str) -> str:
    try:
        return str(json.loads(f'"{quoted}"', strict=False)) if "\\" in quoted else quoted
    except ValueError:
        return quoted
