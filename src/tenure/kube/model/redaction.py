"""Making a text fit for a status, an event or a log: without secrets, and of a bounded size."""

from __future__ import annotations

import base64
import codecs
import json
import re
from collections.abc import Collection

from tenure.kube.model.builtin import Secret

REDACTED = "[redacted]"

_LONGEST_TEXT = 8000
_SHORTEST_SECRET, _LONGEST_PASSWORD = 6, 256
_PUBLIC_KEYS = frozenset({"url", "host", "region", "username"})
_PASSWORD_IN_A_URL = re.compile(r"(://[^/\s:@]{0,256}:)[^/\s]{1,1024}@")


def redact(text: str, secrets: Collection[Secret]) -> str:
    values = {
        value.removeprefix(codecs.BOM_UTF8).strip()
        for secret in secrets
        for key, value in (secret.data or {}).items()
        if key not in _PUBLIC_KEYS and len(value.strip()) >= _SHORTEST_SECRET
    }
    for value in sorted(values, key=len, reverse=True):
        plain = value.decode(errors="replace")
        for form in (plain, repr(value)[2:-1], json.dumps(plain)[1:-1], base64.b64encode(value).decode()):
            text = text.replace(form, REDACTED)
        if len(value) <= _LONGEST_PASSWORD and ("%" in text or "+" in text):
            # Libraries differ in which characters they encode, so each may come in either form.
            text = re.sub("".join(map(_either_form, plain)), REDACTED, text)
    text = _PASSWORD_IN_A_URL.sub(rf"\1{REDACTED}@", text)
    # Only now, or the cut could leave half of a secret. Both ends stay, as the root cause comes last.
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} [...] {text[-half:]}"


def _either_form(character: str) -> str:
    encoded = "".join(f"%{byte:02x}" for byte in character.encode())
    return f"(?:{re.escape(character)}|(?i:{encoded}){'|[+]' if character == ' ' else ''})"
