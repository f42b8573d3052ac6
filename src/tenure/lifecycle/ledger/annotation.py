"""Reading and writing the annotation that holds a ledger. No other module looks at its text.

Whoever can edit an object can edit the annotation. So reading takes memory in proportion to the text, and
anything doubtful is an error rather than a ledger with less in it.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.format import MOST_SLOTS, VERSION, Entry, Ledger
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.states import Remarking
from tenure.lifecycle.outcomes import Failure

LEDGER = "tenure.dev/ledger"

_SHARED = ("driver", "site", "account", "guards")
"""An entry that has the same of these as an earlier entry is stored with `like`, and that one's index."""


class _Holder(msgspec.Struct, frozen=True):
    uid: str = ""


class Header(msgspec.Struct, frozen=True):
    """What every format has, or can do without."""

    version: int
    finalizer: str | None = None
    holder: _Holder = _Holder()
    revision: int = 0


_HEADERS, _LEDGERS = msgspec.json.Decoder(Header), msgspec.json.Decoder(Ledger)


@functools.lru_cache(maxsize=32)
def header_of(text: str) -> Header | None:
    try:
        return _HEADERS.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def ledger_key(annotations: Mapping[str, str], finalizer: str) -> str:
    """The annotation that has a controller's ledger, or will. The first on an object gets `LEDGER`."""
    own = _own_key(finalizer)
    header = header_of(annotations[LEDGER]) if LEDGER in annotations else None
    return own if own in annotations or (header and header.finalizer not in (None, finalizer)) else LEDGER


def ledger_text(annotations: Mapping[str, str], finalizer: str) -> str | None:
    return annotations.get(ledger_key(annotations, finalizer))


def ledger_texts(annotations: Mapping[str, str]) -> dict[str, str]:
    """The ledgers of all controllers, by annotation."""
    return {key: text for key, text in annotations.items() if key == LEDGER or key.startswith(LEDGER + "-")}


def ledgers_in(annotations: Mapping[str, str]) -> Iterator[Ledger]:
    """Those that can be read, of all the object's controllers."""
    return filter(None, map(readable, ledger_texts(annotations).values()))


def note_of(obj: Resource, key: str) -> str | None:
    """What `ctx.amend(notes=...)` has stored under this key. Until then, the annotation of that name."""
    annotations = obj.metadata.annotations
    noted = (ledger.notes[key] for ledger in ledgers_in(annotations) if ledger.notes and key in ledger.notes)
    return next(noted, annotations.get(key))


def readable(text: str | None) -> Ledger | None:
    """The ledger, or None if there is none that can be read. Do not take None for "holds nothing"."""
    with contextlib.suppress(Failure):
        return parse_ledger(text) if text else None
    return None


@functools.lru_cache(maxsize=256)
def _own_key(finalizer: str) -> str:
    return f"{LEDGER}-{hashlib.sha256(finalizer.encode()).hexdigest()[:8]}"


def dump_ledger(ledger: Ledger) -> str:
    """The ledger's text. It has been read back, since one that cannot be read would block its object."""
    entries: list[Any] = []
    firsts: dict[bytes, int] = {}
    for index, entry in enumerate(ledger.entries):
        first = firsts.setdefault(msgspec.json.encode([getattr(entry, name) for name in _SHARED]), index)
        if first == index:
            entries.append(entry)
        else:
            own = msgspec.to_builtins(replace(entry, site={}, guards=()))
            entries.append({name: own[name] for name in own if name not in _SHARED} | {"like": first})
    text = msgspec.json.encode(replace(ledger, version=VERSION, entries=tuple(entries))).decode()
    try:
        _parse(text)
    except ValueError as error:
        raise Failure("InvalidRecord", f"the controller gave a value that no ledger holds: {error}") from None
    return text


def parse_ledger(text: str) -> Ledger:
    """Raises a Failure for a ledger that cannot be trusted to be complete. It is never dropped."""
    header = header_of(text)
    if header and header.version > VERSION:
        raise Failure(
            "LedgerTooNew",
            f"annotation {LEDGER} has format {header.version}, and this release reads up to {VERSION}; "
            "run the newer release again",
        )
    try:
        return _parse(text)
    except (ValueError, RecursionError) as error:
        raise Failure(
            "LedgerCorrupt",
            f"annotation {LEDGER} cannot be read ({error}); put it back from a backup, "
            "or remove it from a living object to have it rebuilt from the markers",
        ) from None


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> Ledger:
    header = header_of(text)
    is_plain = header and header.version == VERSION and '"like"' not in text
    ledger = _LEDGERS.decode(text) if is_plain else _expanded(text)
    _check_size(ledger, len(ledger.entries))
    for entry in ledger.entries:
        _check_markers(entry)
    if len({entry.slot for entry in ledger.entries}) < len(ledger.entries):
        raise ValueError("a slot appears twice")
    return legacy.with_holder(ledger)


def _expanded(text: str) -> Ledger:
    """For a text in an older format, or with entries that are stored as `like` another."""
    fields = msgspec.json.decode(text, type=dict[str, Any])
    stored = msgspec.convert(fields.pop("entries", ()), list[dict[str, Any]])
    ledger = msgspec.convert(legacy.ledger_fields(fields), Ledger)
    _check_size(ledger, len(stored))
    entries: list[Entry] = []
    for each in stored:
        entries.append(_entry(each if ledger.version == VERSION else legacy.entry_fields(each), entries))
    return replace(ledger, entries=tuple(entries))


def _entry(fields: dict[str, Any], earlier: list[Entry]) -> Entry:
    like = fields.pop("like", None)
    if like is None:
        return msgspec.convert(fields, Entry)
    if not (isinstance(like, int) and 0 <= like < len(earlier)):
        raise ValueError("`like` names no earlier entry")
    # Shared and not copied, or a short text could stand for a huge ledger.
    shared = {name: getattr(earlier[like], name) for name in _SHARED}
    return replace(msgspec.convert(fields | {"driver": "", "site": {}}, Entry), **shared)


def _check_size(ledger: Ledger, slots: int) -> None:
    if ledger.version < 1 or slots > MOST_SLOTS:
        raise ValueError(f"it has format {ledger.version} and {slots} slots")


def _check_markers(entry: Entry) -> None:
    marker = parse_marker(entry.marker)
    successor = parse_marker(entry.state.marker) if isinstance(entry.state, Remarking) else marker
    if entry.carried is not None and not parse_marker(entry.carried):
        raise ValueError(f"slot {entry.slot} carries no valid marker")
    if not (marker and successor and marker.place == successor.place):
        raise ValueError(f"slot {entry.slot} has no valid marker")
