"""What the runtime needs to know about a driver's site: its model, and the Secrets that it names."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterator
from typing import Any

from tenure.kube.model.base import Model, bare, fields_of, from_json, to_json
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, Resource, kind_of
from tenure.lifecycle.declare.driver import Driver, SecretRef, SharedSecretRef
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.outcomes import Failure


def site_model(driver: Driver[Any, Any, Any] | type[Driver[Any, Any, Any]]) -> type[Model]:
    """The first type argument of `Driver[...]`, through any generic classes in between."""
    model = _cached_site_argument(driver if isinstance(driver, type) else type(driver))
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise TypeError(
            f"driver {driver.name} must subclass Driver[Site, Want, Found], where Site is a Model"
        )
    return model


def _site_argument(cls: Any) -> Any:
    if cls is Driver:
        return vars(cls)["__parameters__"][0]
    for parent in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = typing.get_origin(parent) or parent
        if isinstance(origin, type) and issubclass(origin, Driver):
            site = _site_argument(origin)
            given = dict(zip(getattr(origin, "__parameters__", ()), typing.get_args(parent), strict=False))
            return given.get(site, site)
    return None


_cached_site_argument = functools.lru_cache(maxsize=256)(_site_argument)


def whole_site(value: Any, *, secrets: bool = True) -> Any:
    """As `to_json`, with the fields that have their defaults: a later version may have other ones."""
    if isinstance(value, SecretRef) and not secrets:
        return None
    if isinstance(value, Model):
        value = {field.wire_name: getattr(value, field.name) for field in fields_of(type(value))}
    if isinstance(value, tuple | list):
        return [whole_site(item, secrets=secrets) for item in value]
    if isinstance(value, dict) and all(type(key) is str for key in value):
        return {key: whole_site(item, secrets=secrets) for key, item in value.items()}
    return value if value is None or type(value) in (str, int, bool) else to_json(value)


def checked_site(driver: Driver[Any, Any, Any], site: Model) -> Model:
    """The site as the ledger will give it back. Models check no types, so a list may stand for a tuple."""
    if type(site) is not site_model(driver):
        raise TypeError(f"driver {driver.name} takes a {site_model(driver).__name__} as its site")
    try:
        return from_json(site, type(site))
    except ValueError as error:
        raise Failure(
            "InvalidSite", f"the site for driver {driver.name} does not fit its model: {error}"
        ) from None


def read_site(driver: Driver[Any, Any, Any], entry: Entry) -> Model:
    try:
        return from_json(entry.site, site_model(driver))
    except ValueError as error:
        raise Failure("LedgerCorrupt", f"the recorded site of {entry.slot} cannot be read") from error


def is_same_place(driver: Driver[Any, Any, Any], recorded: Model, site: Model) -> bool:
    """Credentials are no part of a place, so the names of Secrets do not count."""
    if recorded == site or driver.same_place(recorded, site):
        return True
    return bool(whole_site(recorded, secrets=False) == whole_site(site, secrets=False))


def names_secrets(hint: Any, *references: type[Model]) -> bool:
    """Whether a type has a reference to a Secret in it, at any depth."""
    seen, left = set(), [hint]
    while left:
        hint = bare(left.pop())
        if not (isinstance(hint, type) and issubclass(hint, Model)):
            left += typing.get_args(hint)
        elif issubclass(hint, references):
            return True
        elif hint not in seen:
            seen.add(hint)
            left += [field.type for field in fields_of(hint)]
    return False


def parts_of(value: object) -> Iterator[object]:
    """A model's value and all the values in it."""
    yield value
    if isinstance(value, Model):
        for name in value.__struct_fields__:
            yield from parts_of(getattr(value, name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def locate_secret(ref: SecretRef | SharedSecretRef, via: Resource | None, namespace: str) -> Ref:
    """The Secret that an object in this namespace may read by this reference."""
    if isinstance(ref, SecretRef):
        return kind_of(Secret).ref(namespace, ref.name)
    if via is None or via.namespace or ref not in parts_of(via):
        raise TypeError("pass the cluster-scoped object that holds the SharedSecretRef as `via=`")
    if namespace and ref.allowed_namespaces is not None and namespace not in ref.allowed_namespaces:
        raise Failure("NotAllowed", f"{via.ref} does not have {namespace} in its allowedNamespaces")
    return kind_of(Secret).ref(ref.namespace, ref.name)


def secret_names(value: object) -> Iterator[str]:
    return (part.name for part in parts_of(value) if isinstance(part, SecretRef))
